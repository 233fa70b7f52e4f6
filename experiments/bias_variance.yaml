# As a polynomial grows more flexible its bias falls and its variance rises.
dataset:
  simulate: {n: 80, columns: {x: "uniform(-3, 3)"}, mean: 2 * sin(x) + x / 2, noise: 1}
formula: y ~ poly(x, ${degree})
compare: {degree: 1..9}
resampling: {kind: simulation, times: 200}
cost: mse
