# The 2.7B generator of Roller et al. (2020). A shape starts from random weights: it needs pre-training.
system: blender
generator:
  max_tokens: 128
  shape:
    d_model: 2560
    encoder_layers: 2
    decoder_layers: 24
    encoder_attention_heads: 32
    decoder_attention_heads: 32
    encoder_ffn_dim: 10240
    decoder_ffn_dim: 10240
training: {zero_stage: 3}
