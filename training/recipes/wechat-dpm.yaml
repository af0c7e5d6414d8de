# GPT-2 large, as in Li et al. (2021).
system: wechat-dpm
generator: {base: openai-community/gpt2-large, learning_rate: 2.0e-5, dropout: true}
training: {zero_stage: 2}
