# What predicts a credit card default?
dataset: default
model: logistic
formula: [default ~ student, default ~ balance, default ~ balance + student, default ~ balance + student + income]
resampling: {kind: kfold, k: 10, strata: default}
cost: [log_loss, error_rate, auc]
