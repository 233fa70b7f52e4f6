# What share of the risk of infection does the vaccine remove?
dataset: vaccine
statistic:
  expr: 1 - mean(cases[patients == 1]) / mean(cases[patients == 0])
  label: efficacy
resampling: {kind: bootstrap, times: 10000}
interval: percentile
seed: 123
