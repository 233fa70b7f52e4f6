kind: rmse
