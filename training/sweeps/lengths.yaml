# All 40 share one pass over each turn.
strategy: beam
min_length: [5, 10]
max_length: [20, 40, 60, 80]
alpha: [0.2, 0.4, 0.6, 0.8, 1.0]
