kind: specificity
