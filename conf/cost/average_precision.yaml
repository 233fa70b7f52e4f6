kind: average_precision
