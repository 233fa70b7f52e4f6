# How often is survival mispredicted, calling "survived" above a probability of 0.46? Downloads the table once.
dataset: {name: titanic, sample: 700, seed: 1234}
model: logistic
formula: survived ~ gender + age + class + fare + embarked
resampling: {kind: loocv, adjusted: true}
cost: [{kind: error_rate, threshold: 0.46}, mse]
rng: r
