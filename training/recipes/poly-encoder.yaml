# The published size.
system: poly-encoder
code_count: 360
matcher: {base: google-bert/bert-base-uncased, max_tokens: 360, batch_size: 256, learning_rate: 5.0e-5, epochs: 8, dropout: true}
