"""The post-norm transformer layer that BERT and BART share, on sequences laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.weights import Function, dropout

Parts = Sequence[Sequence[int]]  # for each source, the lengths of its pieces


class Packing:
    """Where each sequence lies among the tokens. Only attention ever sees padding."""

    def __init__(self, sequences: Sequence[Sequence[int]], device: torch.device) -> None:
        lengths = np.array([len(sequence) for sequence in sequences])
        present = np.arange(lengths.max()) < lengths[:, None]
        starts = lengths.cumsum() - lengths
        rows, positions = present.nonzero()
        self.ids = torch.from_numpy(np.fromiter(chain(*sequences), np.int64)).to(device)
        self.rows = torch.from_numpy(rows).to(device)
        self.positions = torch.from_numpy(positions).to(device)
        self.starts = torch.from_numpy(starts).to(device)
        self.present = torch.from_numpy(present).to(device)  # [sequences, longest]
        self._even = bool(present.all())
        self._slots = torch.from_numpy(present.ravel().nonzero()[0]).to(device)
        # Padding repeats a real token, which spares filling it with zeros; attention masks it.
        origins = starts[:, None] + present * np.arange(lengths.max())
        self._origins = torch.from_numpy(origins.ravel()).to(device)

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, width] -> [sequences, longest, width]"""
        padded = x if self._even else x.index_select(0, self._origins)
        return padded.view(*self.present.shape, *x.shape[1:])

    def pack(self, x: Tensor) -> Tensor:
        flat = x.flatten(0, 1)
        return flat if self._even else flat.index_select(0, self._slots)

    def sums(self, x: Tensor) -> Tensor:
        """[tokens, width] -> [sequences, width], in fp32"""
        return (self.spread(x.float()) * self.present[..., None]).sum(1)

    def bias(self, dtype: torch.dtype) -> Tensor:
        return attention_bias(self.present[:, None, None], dtype)


def pieces(ids: Sequence[int], lengths: Sequence[int]) -> list[Sequence[int]]:
    """With no lengths, the whole."""
    return [ids[start:end] for start, end in pairwise(accumulate(lengths, initial=0))] or [ids]


def packings(
    sources: Sequence[Sequence[int]], parts: Parts, device: torch.device
) -> tuple[Packing, Packing]:
    """Of the pieces that are encoded apart, and of the sources. Both hold the same tokens."""
    whole = Packing(sources, device)
    if not any(parts):
        return whole, whole
    return Packing(list(chain(*map(pieces, sources, parts))), device), whole


def attention_bias(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)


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


@dataclass(frozen=True)
class Sublayer:
    """Project in, mix, project out, add to the input, normalise."""

    inward: Function
    outward: Function
    norm: Function
    rate: float

    def __call__(self, x: Tensor, mix: Function, residual: Tensor | None = None) -> Tensor:
        update = dropout(self.outward(mix(self.inward(x))), self.rate)
        return self.norm(update + (x if residual is None else residual))


@dataclass(frozen=True)
class Layer:
    heads: int
    attention_rate: float
    attention: Sublayer
    feed_forward: Sublayer  # its `inward` includes the activation
    activation_rate: float = 0.0

    def self_attention(self, x: Tensor, packing: Packing, bias: Tensor) -> Tensor:
        def mix(projected: Tensor) -> Tensor:
            query, key, value = split_heads(packing.spread(projected), 3, self.heads)
            return packing.pack(attend(query, key, value, bias, self.attention_rate))

        return self.attention(x, mix)

    def finish(self, x: Tensor) -> Tensor:
        return self.feed_forward(x, lambda wide: dropout(wide, self.activation_rate))
