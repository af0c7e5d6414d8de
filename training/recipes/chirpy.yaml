# Paranjape et al. (2020) tune GPT-2 medium, of 345M. BART-large is the nearest encoder-decoder.
system: chirpy
generator: {base: facebook/bart-large, learning_rate: 2.0e-5, epochs: 2, dropout: true}
