# `default` with global batches that 8 GPUs can share, for data the size of all of FoCus.
# Learning rates are raised with the batch, and have not been tuned.
system: default
training:
  workers: 8
  zero_stage: 2
knowledge:
  epochs: 2
  batch_size: 64
  learning_rate: 1.0e-4
generator:
  epochs: 8
  batch_size: 128
  learning_rate: 2.0e-4
