# Which threshold is cheapest, if a missed default costs ten false alarms? Only the winner meets the test rows.
dataset: default
model: logistic
formula: default ~ balance + student
compare: {threshold: [0.02, 0.05, 0.1, 0.2, 0.3, 0.5]}
resampling: {kind: train_tune_test, strata: default}
cost:
  - label: loss
    expr: mean(10 * (y == 1 & yhat <= ${threshold}) + (y == 0 & yhat > ${threshold}))
  - {kind: sensitivity, threshold: "${threshold}"}
  - {kind: specificity, threshold: "${threshold}"}
