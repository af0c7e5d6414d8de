# The published recipe with global batches that 8 GPUs can share. Learning rates are raised with
# the batch, and have not been tuned.
system: paper
training:
  workers: 8
  zero_stage: 2
persona:
  batch_size: 256
  learning_rate: 5.0e-5
generator:
  batch_size: 128
  learning_rate: 2.0e-4
  warmup: 0.05
