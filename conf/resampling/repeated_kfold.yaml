kind: kfold
repeats: 5
