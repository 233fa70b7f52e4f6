kind: random_forest
