kind: deviance
