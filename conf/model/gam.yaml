kind: gam
