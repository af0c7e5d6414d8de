# BART-large and two BERT-base encoders, as in Shuster et al. (2021).
system: rag
generator: {base: facebook/bart-large, learning_rate: 1.0e-5, epochs: 3, dropout: true}
retriever: {base: google-bert/bert-base-uncased}
