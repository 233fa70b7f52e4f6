# Which polynomial degree predicts fuel economy best?
dataset: mtcars
formula: mpg ~ poly(wt, ${degree})
compare: {degree: 1..10}
resampling: loocv
cost: rmse
