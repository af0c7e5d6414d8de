# Hedayatnia et al. (2020) tune the 117M GPT. BART-base is the nearest encoder-decoder.
system: pd-nrg
generator: {epochs: 3, learning_rate: 6.25e-5, dropout: true}
