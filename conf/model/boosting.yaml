kind: boosting
