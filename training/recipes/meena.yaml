# The 2.6B Evolved Transformer of Adiwardana et al. (2020), from random weights.
system: meena
network: evolved
generator: {max_tokens: 128}
evolved: {width: 2560, heads: 32, encoder_blocks: 1, decoder_blocks: 13, positions: 128, learning_rate: 1.0e-4}
training: {zero_stage: 3}
