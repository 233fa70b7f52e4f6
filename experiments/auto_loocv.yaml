# Do displacement and cylinders earn their place?
dataset: auto
formula:
  - mpg ~ weight + year + horsepower
  - mpg ~ weight + year + displacement + cylinders + horsepower
resampling: {kind: loocv, adjusted: true}
cost: mse
