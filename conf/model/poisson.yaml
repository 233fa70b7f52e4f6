kind: glm
family: poisson
