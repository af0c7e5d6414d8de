# The published recipe. These are also the defaults of `paper`.
system: paper
persona:
  epochs: 2
generator:
  epochs: 30
