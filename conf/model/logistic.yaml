kind: logistic
