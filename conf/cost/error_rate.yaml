kind: error_rate
