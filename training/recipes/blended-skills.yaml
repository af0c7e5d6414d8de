# The published size. RoBERTa stands in for the encoder that was pre-trained on Reddit.
system: blended-skills
code_count: 64
matcher: {base: FacebookAI/roberta-base, max_tokens: 360, batch_size: 512, learning_rate: 5.0e-5, epochs: 8, dropout: true}
classifier: {base: google-bert/bert-base-uncased, learning_rate: 2.0e-5}
