# Correcting the plug-in variance for its bias gives the usual one, which divides by n - 1.
dataset: mtcars
statistic: {expr: mean((mpg - mean(mpg))^2), label: plug_in_variance}
resampling: jackknife
