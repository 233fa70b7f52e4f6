kind: brier
