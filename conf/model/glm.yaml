kind: glm
