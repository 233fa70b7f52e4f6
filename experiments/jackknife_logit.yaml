# Thirteen of twenty people made antibodies. How biased are the log odds?
dataset:
  columns:
    antibodies: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0]
statistic: logit(mean(antibodies))
resampling: jackknife
