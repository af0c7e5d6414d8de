# The published size.
system: bi-encoder
matcher: {base: google-bert/bert-base-uncased, max_tokens: 360, batch_size: 512, learning_rate: 5.0e-5, epochs: 8, dropout: true}
