# Two cars tie for the worst fuel economy, so leaving out one changes nothing.
dataset: mtcars
statistic: min(mpg)
resampling: jackknife
