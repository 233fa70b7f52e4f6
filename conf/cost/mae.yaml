kind: mae
