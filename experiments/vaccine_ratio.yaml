# How many times likelier is infection on the placebo than on the vaccine?
dataset: vaccine
statistic:
  expr: mean(cases[patients == 0]) / mean(cases[patients == 1])
  label: risk_ratio
resampling: {kind: bootstrap, times: 10000}
interval: percentile
seed: 123
