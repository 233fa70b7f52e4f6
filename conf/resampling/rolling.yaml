kind: rolling
