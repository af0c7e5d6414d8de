# The published size, with no help from the first stage's score.
system: df-qsm
shape: {width: 200, turns: 5, words: 20}
matcher: {tune_embeddings: true, first_stage_weight: 0, negatives: 1, batch_size: 64, epochs: 4}
