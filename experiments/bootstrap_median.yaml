# How sure is the median fuel economy? The resamples are those of R's boot after set.seed(1234).
dataset: mtcars
statistic: median(mpg)
resampling: {kind: bootstrap, times: 10000}
interval: percentile
compare: {interval.level: [0.95, 0.99]}
rng: r
seed: 1234
