kind: bootstrap
