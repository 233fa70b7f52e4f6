# The reduced model against the full one, on the ten folds that R's cv.glm draws.
dataset: auto
formula:
  - mpg ~ weight + year + horsepower
  - mpg ~ weight + year + displacement + cylinders + horsepower
resampling: {kind: kfold, k: 10, adjusted: true}
cost: mse
rng: r
seed: 12
