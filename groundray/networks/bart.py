"""BART's forward pass without padding. Training and step-by-step decoding both build on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from groundray.networks.attention import attend_across, attend_within, split_heads
from groundray.networks.batching import like_lengths
from groundray.networks.layers import Layer, Sublayer
from groundray.networks.packing import Packing, Parts, attention_bias, packings
from groundray.networks.weights import Function, Weights, dropout

Mix = Callable[[int, Tensor], Tensor]  # a layer's attention, given its number and its projections


@dataclass(frozen=True)
class DecoderLayer:
    own: Layer
    cross_attention: Sublayer
    memory: Function  # the encoder's output -> keys and values


class _Embedding:
    def __init__(self, stack: Any, words: Function, weights: Weights, rate: float) -> None:
        self._words = words
        self._positions = weights.module(stack.embed_positions)
        self._norm: torch.nn.Module = weights.module(stack.layernorm_embedding)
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
        self.words = words if tied else weights.module(decoder.embed_tokens)
        self.embed_target = _Embedding(decoder, self.words, weights, rate)
        self._encoder = [self._layer(layer) for layer in encoder.layers]
        self.decoder = [self._decoder_layer(layer) for layer in decoder.layers]

    def _sublayer(self, inward: Function, outward: Function, norm: Any) -> Sublayer:
        return Sublayer(inward, self._weights.closing(outward, norm, self._config.dropout))

    def _layer(self, layer: Any) -> Layer:
        own, weights, config = layer.self_attn, self._weights, self._config
        projections = weights.linear(own.q_proj, own.k_proj, own.v_proj)
        wide = layer.fc1, layer.activation_fn, layer.fc2, config.activation_dropout
        return Layer(
            own.num_heads,
            weights.rate(config.attention_dropout),
            self._sublayer(projections, weights.linear(own.out_proj), layer.self_attn_layer_norm),
            self._sublayer(*weights.feed_forward(*wide), layer.final_layer_norm),
        )

    def _decoder_layer(self, layer: Any) -> DecoderLayer:
        cross, linear = layer.encoder_attn, self._weights.linear
        return DecoderLayer(
            self._layer(layer),
            self._sublayer(
                linear(cross.q_proj), linear(cross.out_proj), layer.encoder_attn_layer_norm
            ),
            linear(cross.k_proj, cross.v_proj),
        )

    def encode_in_groups(
        self, sources: Sequence[Sequence[int]], parts: Parts, tokens: int, dtype: torch.dtype
    ) -> tuple[list[tuple[Tensor, Tensor]], Tensor]:
        """For decoding: each layer's transposed keys and its values, and their padding's bias.

        Sources of like length go together, so that attention pads less.
        """
        heads, words = self.decoder[0].own.heads, self.words.weight
        longest = -(-max(map(len, sources)) // 16) * 16  # each new shape needs a new kernel
        zeros = partial(words.new_zeros, len(sources), heads, dtype=dtype)
        head_width = words.shape[1] // heads
        memories = [(zeros(head_width, longest), zeros(longest, head_width)) for _ in self.decoder]
        for group in like_lengths(sources, tokens):
            x, _ = self.read([sources[turn] for turn in group], [parts[turn] for turn in group])
            for layer, (keys, values) in zip(self.decoder, memories, strict=True):
                each = layer.memory(x).split_with_sizes([len(sources[turn]) for turn in group])
                for turn, part in zip(group, each, strict=True):
                    key, value = split_heads(part[None], 2, heads)[:, 0]
                    keys[turn, :, :, : len(part)], values[turn, :, : len(part)] = key.mT, value
        present = torch.arange(longest) < torch.tensor([*map(len, sources)])[:, None]
        return memories, attention_bias(present[:, None].to(words.device), words.dtype)

    def read(self, sources: Sequence[Sequence[int]], parts: Parts) -> tuple[Tensor, Packing]:
        """The encoder's output, end to end."""
        packing, whole = packings(sources, parts, self.embed_target.device)
        x = self._embed_source(packing.ids, packing.positions)
        for layer in self._encoder:
            x = layer.finish(layer.self_attention(x, packing))
        return x, whole

    def states(
        self, sources: Sequence[Sequence[int]], prefixes: Sequence[Sequence[int]], parts: Parts = ()
    ) -> Tensor:
        """The decoder's output after every token of `prefixes`, end to end: [tokens, width]."""
        encoded, source = self.read(sources, parts)
        packing = Packing(prefixes, encoded.device)
        heads, rate = self.decoder[0].own.heads, self.decoder[0].own.attention_rate

        def to_reply(_: int, projected: Tensor) -> Tensor:
            return attend_within(projected, packing, heads, rate, causal=True)

        def to_source(layer: int, query: Tensor) -> Tensor:
            memory = self.decoder[layer].memory(encoded)
            return attend_across(query, packing, memory, source, heads, rate)

        return self.decode(packing.ids, packing.positions, to_reply, to_source)

    def decode(self, tokens: Tensor, positions: Tensor, to_reply: Mix, to_source: Mix) -> Tensor:
        x = self.embed_target(tokens, positions)
        for index, layer in enumerate(self.decoder):
            x = layer.own.attention(x, partial(to_reply, index))
            x = layer.own.finish(layer.cross_attention(x, partial(to_source, index)))
        return x
