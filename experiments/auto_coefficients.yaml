# Are the classical standard errors too small when a straight line is fitted to a curve?
dataset: auto
formula:
  - mpg ~ horsepower
  - mpg ~ horsepower + I(horsepower^2)
statistic: coef
resampling: {kind: bootstrap, times: 10000}
