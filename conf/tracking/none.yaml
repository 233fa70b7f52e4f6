# Log nothing.
kind: none
