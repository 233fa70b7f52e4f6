kind: bagging
