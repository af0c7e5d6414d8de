# Three BERT-base networks, as Gu et al. (2020) use for Weibo.
system: dialogbert
generator: {base: google-bert/bert-base-uncased, learning_rate: 5.0e-5, epochs: 10, dropout: true}
