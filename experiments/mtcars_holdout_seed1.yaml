# The degree that one half-and-half split picks, with the rows that R draws after set.seed(1).
dataset: mtcars
formula: mpg ~ poly(wt, ${degree})
compare: {degree: 1..10}
resampling: {kind: holdout, train: 0.5}
cost: [rmse, {label: absolute_mean_error, expr: abs(mean(yhat - y))}]
rng: r
seed: 1
