beam_size: [4, 10]
alpha: [0.6, 1.0]
