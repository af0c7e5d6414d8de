"""Attention. On a GPU in bf16 it takes sequences end to end; elsewhere they are padded for it."""

import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.packing import Packing
from groundray.networks.weights import dropout


def split_heads(x: Tensor, parts: int, heads: int) -> Tensor:
    """[batch, length, parts * width] -> [parts, batch, heads, length, head width]"""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor,
    rate: float = 0.0,
    scale: float | None = None,
) -> Tensor:
    """[batch, heads, length, head width] -> [batch, length, width]"""
    # On a CPU, torch's fused kernel has no dropout, and in bf16 it is slow on all but small input.
    if query.is_cpu and (rate or (query.dtype == torch.bfloat16 and len(query) > 1)):
        scores = torch.add(bias, query @ key.mT, alpha=scale or query.shape[-1] ** -0.5)
        mixed = dropout(scores.softmax(-1), rate) @ value
    else:
        mixed = functional.scaled_dot_product_attention(query, key, value, bias, rate, scale=scale)
    return mixed.transpose(1, 2).flatten(2)


def attend_within(
    projected: Tensor, packing: Packing, heads: int, rate: float, causal: bool = False
) -> Tensor:
    """`projected` holds the queries, keys and values, side by side."""
    if _takes_packed(projected, 3 * heads):
        parts = projected.view(len(projected), 3, heads, -1).unbind(1)
        return _attend_packed(parts, packing, packing, rate, causal)
    query, key, value = split_heads(packing.spread(projected), 3, heads)
    return packing.pack(attend(query, key, value, packing.bias(query.dtype, causal), rate))


def attend_across(
    query: Tensor, packing: Packing, memory: Tensor, source: Packing, heads: int, rate: float
) -> Tensor:
    """`memory` holds the sources' keys and values, side by side."""
    if _takes_packed(query, heads):
        parts = query.view(len(query), heads, -1), *memory.view(len(memory), 2, heads, -1).unbind(1)
        return _attend_packed(parts, packing, source, rate, causal=False)
    key, value = split_heads(source.spread(memory), 2, heads)
    query = split_heads(packing.spread(query), 1, heads)[0]
    return packing.pack(attend(query, key, value, source.bias(query.dtype), rate))


def _takes_packed(x: Tensor, heads: int) -> bool:
    width = x.shape[1] // heads
    return x.is_cuda and x.dtype == torch.bfloat16 and width % 8 == 0 and width <= 128


def _attend_packed(
    parts: tuple[Tensor, ...], queries: Packing, keys: Packing, rate: float, causal: bool
) -> Tensor:
    # torch's public wrapper of this kernel, varlen_attn, has no dropout.
    mixed: Tensor = torch.ops.aten._flash_attention_forward.default(
        *parts, queries.edges, keys.edges, queries.longest, keys.longest, rate, causal, False
    )[0]
    return mixed.flatten(1)
