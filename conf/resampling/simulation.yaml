kind: simulation
