kind: tree
