# For `default`: how many candidates are worth their time, and how much the passage should count.
strategy: consensus
beam_size: [4, 10]
samples: [4, 16]
passage_weight: [0, 0.2, 0.4]
