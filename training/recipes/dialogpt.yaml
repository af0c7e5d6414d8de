# The 345M model of Zhang et al. (2019). microsoft/DialoGPT-medium has the same shape.
system: dialogpt
generator: {base: openai-community/gpt2-medium, learning_rate: 2.0e-5, batch_size: 64, dropout: true}
