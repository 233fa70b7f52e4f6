# By at least what factor does the vaccine lower the risk of infection?
dataset: vaccine
statistic:
  expr: mean(cases[patients == 0]) / mean(cases[patients == 1])
  label: risk_ratio
resampling: {kind: bootstrap, times: 10000}
interval: {method: percentile, side: lower}
compare: {interval.level: [0.95, 0.99]}
seed: 123
