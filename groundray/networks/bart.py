"""BART's forward pass without padding. Training and step-by-step decoding both build on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from groundray.networks.layers import (
    Layer,
    Packing,
    Sublayer,
    attend,
    attention_bias,
    split_heads,
)
from groundray.networks.weights import Function, Weights, dropout


@dataclass(frozen=True)
class DecoderLayer:
    own: Layer
    cross_attention: Sublayer
    memory: Function  # the encoder's output -> keys and values


class _Embedding:
    def __init__(self, stack: Any, words: Function, weights: Weights, rate: float) -> None:
        self._words = words
        self._positions = weights.module(stack.embed_positions)
        self._norm = weights.module(stack.layernorm_embedding)
        self._rate = rate

    @property
    def device(self) -> torch.device:
        return next(self._norm.parameters()).device

    def __call__(self, ids: Tensor, positions: Tensor) -> Tensor:
        x = self._words(ids) + self._positions(ids, position_ids=positions)[0]
        return dropout(self._norm(x), self._rate)


class Bart:
    def __init__(self, model: Any, weights: Weights) -> None:
        self._config, self._weights = model.config, weights
        encoder, decoder = model.model.encoder, model.model.decoder
        rate = weights.rate(model.config.dropout)
        words = weights.module(encoder.embed_tokens)
        tied = encoder.embed_tokens.weight is decoder.embed_tokens.weight
        self._embed_source = _Embedding(encoder, words, weights, rate)
        self.embed_target = _Embedding(
            decoder, words if tied else weights.module(decoder.embed_tokens), weights, rate
        )
        self._encoder = [self._layer(layer) for layer in encoder.layers]
        self.decoder = [self._decoder_layer(layer) for layer in decoder.layers]
        self._head = weights.linear(model.lm_head)
        bias = model.final_logits_bias
        self._head_bias = bias.to(self.embed_target.device) if bias.any() else None

    def _sublayer(self, norm: Any, outward: Any, *inward: Any) -> Sublayer:
        weights = self._weights
        rate = weights.rate(self._config.dropout)
        return Sublayer(
            weights.linear(*inward), weights.linear(outward), weights.module(norm), rate
        )

    def _layer(self, layer: Any) -> Layer:
        own, activation = layer.self_attn, layer.activation_fn
        activation_rate = self._weights.rate(self._config.activation_dropout)
        return Layer(
            own.num_heads,
            self._weights.rate(self._config.attention_dropout),
            self._sublayer(
                layer.self_attn_layer_norm, own.out_proj, own.q_proj, own.k_proj, own.v_proj
            ),
            lambda x: dropout(activation(x), activation_rate),
            self._sublayer(layer.final_layer_norm, layer.fc2, layer.fc1),
        )

    def _decoder_layer(self, layer: Any) -> DecoderLayer:
        cross = layer.encoder_attn
        return DecoderLayer(
            self._layer(layer),
            self._sublayer(layer.encoder_attn_layer_norm, cross.out_proj, cross.q_proj),
            self._weights.linear(cross.k_proj, cross.v_proj),
        )

    def encode(self, sources: Sequence[Sequence[int]]) -> tuple[list[Tensor], Tensor]:
        """Each decoder layer's [2, turns, heads, source, head width], and their padding's bias."""
        packing = Packing(sources, self.embed_target.device)
        x = self._embed_source(packing.ids, packing.positions)
        bias = packing.bias(x.dtype)
        for layer in self._encoder:
            x = layer.finish(layer.self_attention(x, packing, bias))
        memories = [
            split_heads(packing.spread(layer.memory(x)), 2, layer.own.heads)
            for layer in self.decoder
        ]
        return memories, bias

    def logits(self, x: Tensor) -> Tensor:
        return self._head(x) if self._head_bias is None else self._head(x) + self._head_bias

    def __call__(
        self, sources: Sequence[Sequence[int]], prefixes: Sequence[Sequence[int]]
    ) -> Tensor:
        """Logits after every token of `prefixes`, end to end: [tokens, vocabulary]."""
        memories, source_bias = self.encode(sources)
        packing = Packing(prefixes, source_bias.device)
        x = self.embed_target(packing.ids, packing.positions)
        longest = packing.present.shape[1]
        causal = attention_bias(packing.present.new_ones(longest, longest).tril(), x.dtype)

        def read(layer: Layer, memory: Tensor, projected: Tensor) -> Tensor:
            query = split_heads(packing.spread(projected), 1, layer.heads)[0]
            key, value = memory
            return packing.pack(attend(query, key, value, source_bias, layer.attention_rate))

        for layer, memory in zip(self.decoder, memories, strict=True):
            x = layer.own.self_attention(x, packing, causal)
            x = layer.own.finish(layer.cross_attention(x, partial(read, layer.own, memory)))
        return self.logits(x)
