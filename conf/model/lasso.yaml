kind: lasso
