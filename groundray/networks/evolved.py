"""The Evolved Transformer (So et al., 2019) of Meena. Tensors are [batch, length, width]."""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from groundray.networks.attention import split_heads
from groundray.networks.packing import Packing, Parts, attention_bias
from groundray.settings import Settings


class EvolvedShape(Settings):
    vocabulary: int = Field(8192, ge=300)
    width: int = Field(256, ge=8, multiple_of=8)
    heads: int = Field(4, ge=1)
    encoder_blocks: int = Field(1, ge=1)
    decoder_blocks: int = Field(2, ge=1)
    positions: int = Field(256, ge=32)
    branches: bool = True  # False leaves out the convolutions and the gate: a plain transformer


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.memory = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.outward = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        [query] = split_heads(self.query(x), 1, self.heads)
        keys, values = split_heads(self.memory(memory), 2, self.heads)
        mixed = functional.scaled_dot_product_attention(query, keys, values, bias)
        result: Tensor = self.outward(mixed.transpose(1, 2).flatten(2))
        return result


class _Convolution(nn.Module):
    """Its output is padded with zeros to `padded` channels."""

    def __init__(
        self, sizes: tuple[int, int, int], kernel: int, causal: bool, separable: bool = True
    ) -> None:
        super().__init__()
        inner, outer, padded = sizes
        self.before, self.after = (kernel - 1, 0) if causal else (kernel // 2, kernel // 2)
        self.spare = padded - outer
        self.along = nn.Conv1d(
            inner, inner if separable else outer, kernel, groups=inner if separable else 1
        )
        self.across = nn.Linear(inner, outer) if separable else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        along = self.along(functional.pad(x.mT, (self.before, self.after))).mT
        return functional.pad(self.across(along), (0, self.spare))


def _feed_forward(width: int, activation: nn.Module, norm: nn.Module) -> nn.Module:
    wide, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
    return nn.Sequential(nn.LayerNorm(width), wide, activation, norm, narrow)


class _Branches(nn.Module):
    """Two parallel layers, whose sum passes through a separable convolution."""

    def __init__(self, width: int, wide: int, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.norm, self.wide_norm = nn.LayerNorm(width), nn.LayerNorm(wide)
        self.left, self.right, self.last = layers

    def forward(self, x: Tensor, present: Tensor | float = 1.0) -> Tensor:
        h = self.norm(x) * present
        result: Tensor = x + self.last(
            self.wide_norm(self.left(h).relu() + self.right(h)) * present
        )
        return result


class _EncoderBlock(nn.Module):
    def __init__(self, shape: EvolvedShape) -> None:
        super().__init__()
        d, self.gate, self.branches = shape.width, None, None
        if shape.branches:
            self.gate = nn.Sequential(nn.LayerNorm(d), nn.Linear(d, 2 * d), nn.GLU())
            right = nn.Sequential(_Convolution((d, d // 2, 4 * d), 3, False, False), nn.ReLU())
            layers = nn.Linear(d, 4 * d), right, _Convolution((4 * d, d // 2, d), 9, False)
            self.branches = _Branches(d, 4 * d, layers)
        self.norm, self.attention = nn.LayerNorm(d), _Attention(d, shape.heads)
        self.feed_forward = _feed_forward(d, nn.ReLU(), nn.Identity())

    def forward(self, x: Tensor, present: Tensor, bias: Tensor) -> Tensor:
        if self.gate and self.branches:
            x = self.branches(x + self.gate(x), present[..., None])
        x = x + self.attention(h := self.norm(x), h, bias)
        result: Tensor = x + self.feed_forward(x)
        return result


class _DecoderBlock(nn.Module):
    def __init__(self, shape: EvolvedShape) -> None:
        super().__init__()
        d, heads, self.branches = shape.width, shape.heads, None
        self.norms = nn.ModuleList(nn.LayerNorm(d) for _ in range(3))
        self.attentions = nn.ModuleList(
            _Attention(d, n) for n in (2 * heads, heads, 2 * heads, heads)
        )
        if shape.branches:
            sizes = ((d, 2 * d, 2 * d), 11), ((d, d // 2, 2 * d), 7), ((2 * d, d, d), 7)
            self.branches = _Branches(d, 2 * d, [_Convolution(*own, True) for own in sizes])
        self.feed_forward = _feed_forward(d, nn.SiLU(), nn.LayerNorm(4 * d))

    def forward(self, x: Tensor, causal: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        own, cross, own_again, cross_again = self.attentions
        h = self.norms[0](x)
        x = x + own(h, h, causal) + cross(h, memory, bias)
        x = self.branches(x) if self.branches else x
        x = x + own_again(h := self.norms[1](x), h, causal)
        x = x + cross_again(self.norms[2](x), memory, bias)
        result: Tensor = x + self.feed_forward(x)
        return result


class Evolved(nn.Module):
    """The encoder, the decoder and the output share their embeddings."""

    def __init__(self, shape: EvolvedShape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Embedding(shape.positions, shape.width)
        self.head = nn.Linear(shape.width, shape.vocabulary)
        self.head.weight = nn.init.normal_(self.words.weight, std=shape.width**-0.5)
        self.encoder = nn.ModuleList(_EncoderBlock(shape) for _ in range(shape.encoder_blocks))
        self.decoder = nn.ModuleList(_DecoderBlock(shape) for _ in range(shape.decoder_blocks))
        self.source_norm, self.final_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)

    def encode(self, sources: Sequence[Sequence[int]], parts: Parts) -> tuple[Tensor, Tensor]:
        packing = Packing(sources, self.words.weight.device)
        x = self._embed(packing.spread(packing.ids))
        for block in self.encoder:
            x = block(x, packing.present, packing.bias(x.dtype))
        return self.source_norm(x), packing.present

    def decode(self, ids: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        x, length = self._embed(ids), ids.shape[1]
        causal = attention_bias(present.new_ones(length, length).tril(), x.dtype)
        for block in self.decoder:
            x = block(x, causal, memory, attention_bias(present[:, None, None], x.dtype))
        result: Tensor = self.final_norm(x)
        return result

    def _embed(self, ids: Tensor) -> Tensor:
        words: Tensor = self.words(ids) * self.words.embedding_dim**0.5
        return words + self.positions(torch.arange(ids.shape[1], device=ids.device))  # type: ignore[no-any-return]
