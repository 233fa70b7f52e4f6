kind: auc
