# How near does k nearest neighbours come to the best possible classifier?
dataset:
  simulate:
    n: 200
    columns: {x1: "uniform(-2, 2)", x2: "uniform(-2, 2)"}
    probability: expit(3 * (x2 - sin(2 * x1)))
formula: y ~ x1 + x2
model: knn
compare: {model.n_neighbors: [1, 3, 5, 9, 15, 25, 51, 101]}
resampling: {kind: simulation, times: 50, test: 2000}
cost: error_rate
