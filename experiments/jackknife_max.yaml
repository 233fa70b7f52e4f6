# How far short of the best possible fuel economy does the sample's best fall?
dataset: mtcars
statistic: max(mpg)
resampling: jackknife
