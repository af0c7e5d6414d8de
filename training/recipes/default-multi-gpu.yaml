# `default` with global batches that 8 GPUs can share, for data the size of all of FoCus.
# With so much data, every layer is trained. The learning rates have not been tuned.
system: default
training:
  workers: 8
  zero_stage: 2
knowledge:
  epochs: 2
  batch_size: 64
  learning_rate: 1.0e-4
  negatives: 4
  frozen_layers: 0
generator:
  epochs: 8
  batch_size: 128
  learning_rate: 2.0e-4
  frozen_layers: 0
  frozen_feed_forward: false
