kind: r2
