# Do the port and the class help to predict survival? Downloads the table once.
dataset: {name: titanic, sample: 700, seed: 1234}
model: logistic
formula:
  - survived ~ gender + age + class + fare + embarked
  - survived ~ gender + age + class + fare
  - survived ~ gender + age + fare
resampling: {kind: kfold, k: 10, adjusted: true}
cost: {kind: error_rate, threshold: 0.46}
rng: r
seed: 123
