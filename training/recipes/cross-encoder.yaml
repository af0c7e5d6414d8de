# The published size, with no help from the first stage's score.
system: cross-encoder
matcher:
  base: google-bert/bert-base-uncased
  max_tokens: 360
  batch_size: 16
  negatives: 19
  epochs: 4
  dropout: true
  first_stage_weight: 0
