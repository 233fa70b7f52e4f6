kind: jackknife
