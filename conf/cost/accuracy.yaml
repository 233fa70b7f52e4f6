kind: accuracy
