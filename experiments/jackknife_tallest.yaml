# How tall is the tallest person, judged from a sample of four?
dataset:
  columns: {height: [65, 70, 72, 65]}
statistic: max(height)
resampling: jackknife
