kind: qda
