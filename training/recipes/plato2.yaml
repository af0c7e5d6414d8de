# The 1.6B model of Bao et al. (2020), from random weights.
system: plato2
generator: {max_tokens: 128, shape: {n_embd: 2048, n_layer: 32, n_head: 32}}
training: {zero_stage: 3}
