kind: precision
