# For `default`: how many candidates are worth their time, and how much the passage should count.
strategy: consensus
beam_size: [4, 10]
samples: [8, 32]
passage_weight: [0, 0.1, 0.3]
