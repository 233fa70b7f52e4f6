kind: sensitivity
