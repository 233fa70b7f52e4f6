kind: glm
family: binomial
link: probit
