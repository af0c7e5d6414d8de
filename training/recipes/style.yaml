# The 2.7B size of Smith et al. (2020), as a decoder alone, from random weights.
system: style
generator: {shape: {n_embd: 2560, n_layer: 32, n_head: 32}}
decoding: {beam_size: 10, min_length: 20}
training: {zero_stage: 3}
