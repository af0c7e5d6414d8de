# The ranges that the paper explores, and its baseline's sampling.
metric: bleu
grids:
  - strategy: beam
    beam_size: 10
    min_length: [5, 10]
    max_length: [20, 40, 60, 80]
    alpha: [0.2, 0.4, 0.6, 0.8, 1.0]
  - strategy: sample
    temperature: 0.7
    top_p: 0.9
    min_length: 1
    max_length: [20, 80]
