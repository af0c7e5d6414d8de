# The published size, with no help from the first stage's score.
system: phmn
shape: {width: 200, turns: 10, words: 50, history: 100}
matcher: {tune_embeddings: true, first_stage_weight: 0, negatives: 1, batch_size: 32, epochs: 4}
