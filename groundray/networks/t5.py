"""T5 as a classifier: the logits of a few first tokens of its answer, with no search."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.attention import attend, split_heads
from groundray.networks.bert import Pair
from groundray.networks.packing import Packing
from groundray.networks.weights import Frozen, Function


def _norm(norm: Any, weights: Frozen) -> Function:
    scale, epsilon = weights.module(norm).weight, norm.variance_epsilon
    return lambda x: functional.rms_norm(x, scale.shape, scale, epsilon)


def _feed_forward(layer: Any, norm: Function, linear: Callable[..., Function]) -> Function:
    dense = layer.DenseReluDense
    inward, outward = linear(dense.wi_0, dense.wi_1), linear(dense.wo)

    def apply(x: Tensor) -> Tensor:
        gate, value = inward(norm(x)).chunk(2, -1)
        return x + outward(functional.gelu(gate, approximate="tanh") * value)

    return apply


class _EncoderLayer:
    def __init__(self, block: Any, weights: Frozen) -> None:
        own = block.layer[0].SelfAttention
        self._heads = own.n_heads
        self._norm = _norm(block.layer[0].layer_norm, weights)
        linear = weights.uneven_linear
        self._inward, self._outward = linear(own.q, own.k, own.v), linear(own.o)
        self._finish = _feed_forward(
            block.layer[1], _norm(block.layer[1].layer_norm, weights), linear
        )

    def __call__(self, x: Tensor, packing: Packing, bias: Tensor) -> Tensor:
        projected = packing.spread(self._inward(self._norm(x)))
        query, key, value = split_heads(projected, 3, self._heads)
        mixed = attend(query, key, value, bias, scale=1.0)
        return self._finish(x + self._outward(packing.pack(mixed)))


class _FirstDecoderStep:
    def __init__(self, block: Any, weights: Frozen) -> None:
        own, cross = block.layer[0].SelfAttention, block.layer[1].EncDecAttention
        linear = weights.row_linear
        self._own_norm = _norm(block.layer[0].layer_norm, weights)
        self._own_value, self._own_outward = linear(own.v), linear(own.o)
        self._norm = _norm(block.layer[1].layer_norm, weights)
        self._query, self._outward = linear(cross.q), linear(cross.o)
        self._heads, self._memory = cross.n_heads, (weights.table(cross.k), weights.table(cross.v))
        self._finish = _feed_forward(
            block.layer[2], _norm(block.layer[2].layer_norm, weights), linear
        )

    def __call__(self, x: Tensor, source: Tensor, bias: Tensor) -> Tensor:
        x = x + self._own_outward(self._own_value(self._own_norm(x)))  # it sees only itself
        # With one query, projecting it is far less work than projecting every source token.
        key, value = (part(slice(None)).unflatten(0, (self._heads, -1)) for part in self._memory)
        query = self._query(self._norm(x)).unflatten(1, key.shape[:2]).transpose(0, 1)
        scores = (query @ key).transpose(0, 1) @ source.mT + bias
        mixed = (scores.softmax(-1) @ source).transpose(0, 1) @ value.mT
        return self._finish(x + self._outward(mixed.transpose(0, 1).flatten(1)))


class FirstToken:
    def __init__(self, model: Any, tokens: list[int], weights: Frozen) -> None:
        encoder, decoder = model.encoder, model.decoder
        self._words = weights.table(encoder.embed_tokens)
        self._start: int = model.config.decoder_start_token_id
        first = encoder.block[0].layer[0].SelfAttention
        self._position_bias = weights.module(first).compute_bias
        self._encoder = [_EncoderLayer(block, weights) for block in encoder.block]
        self._decoder = [_FirstDecoderStep(block, weights) for block in decoder.block]
        self._source_norm = _norm(encoder.final_layer_norm, weights)
        self._final_norm = _norm(decoder.final_layer_norm, weights)
        self._head = model.lm_head.weight.detach()[tokens].to(weights.device)

    def __call__(self, prompts: Sequence[Pair]) -> Tensor:
        """[prompts, tokens]"""
        packing = Packing([prompt.ids for prompt in prompts], self._head.device)
        x, longest = self._words(packing.ids), packing.present.shape[1]
        padding = packing.bias(x.dtype)
        bias = (self._position_bias(longest, longest) + padding).contiguous()
        for layer in self._encoder:
            x = layer(x, packing, bias)
        source = packing.spread(self._source_norm(x))
        x = self._words(torch.full_like(packing.starts, self._start))
        for step in self._decoder:
            x = step(x, source, padding[:, 0])
        return functional.linear(self._final_norm(x).float(), self._head)
