kind: mse
