kind: balanced_accuracy
