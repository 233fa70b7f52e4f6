# Do flexible learners predict wages better than a linear model?
dataset: wage
formula: wage ~ age + year + education + maritl + jobclass + health_ins
model:
  - lm
  - gam
  - {kind: knn, n_neighbors: 25}
  - {kind: tree, max_depth: 4}
  - {kind: random_forest, min_samples_leaf: 10}
  - boosting
cost: [rmse, r2]
