"""Sequences laid end to end."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Parts = Sequence[Sequence[int]]  # for each source, the lengths of its pieces


def sent(values: NDArray[Any], device: torch.device) -> Tensor:
    """Without waiting for the work that a GPU already has."""
    return torch.from_numpy(values).to(device, non_blocking=True)


def joined(sequences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    return sent(np.fromiter(chain(*sequences), np.int64, sum(map(len, sequences))), device)


class Packing:
    """Where each sequence lies among the tokens. Only attention ever sees padding."""

    def __init__(self, sequences: Sequence[Sequence[int]], device: torch.device) -> None:
        self._device, self._lengths = device, np.array([len(ids) for ids in sequences])
        self._starts = self._lengths.cumsum() - self._lengths
        self.longest = int(self._lengths.max())
        self._even = bool(self._lengths.min() == self.longest)
        self.ids = joined(sequences, device)
        self._biases: dict[tuple[torch.dtype, bool], Tensor] = {}

    @cached_property
    def starts(self) -> Tensor:
        return sent(self._starts, self._device)

    @cached_property
    def edges(self) -> Tensor:
        """The starts, and the end of the last."""
        return sent(np.append(self._starts, len(self.ids)).astype(np.int32), self._device)

    @cached_property
    def rows(self) -> Tensor:
        return sent(np.arange(len(self._lengths)).repeat(self._lengths), self._device)

    @cached_property
    def positions(self) -> Tensor:
        return sent(np.arange(len(self.ids)) - self._starts.repeat(self._lengths), self._device)

    @cached_property
    def present(self) -> Tensor:
        """[sequences, longest]"""
        return sent(self._present, self._device)

    @cached_property
    def _present(self) -> NDArray[np.bool_]:
        return np.asarray(np.arange(self.longest) < self._lengths[:, None])

    @cached_property
    def _slots(self) -> Tensor:
        return sent(self._present.ravel().nonzero()[0], self._device)

    @cached_property
    def _origins(self) -> Tensor:
        # Padding repeats a real token, which spares filling it with zeros; attention masks it.
        origins = self._starts[:, None] + self._present * np.arange(self.longest)
        return sent(origins.ravel(), self._device)

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, width] -> [sequences, longest, width]"""
        padded = x if self._even else x.index_select(0, self._origins)
        return padded.view(len(self._lengths), self.longest, *x.shape[1:])

    def pack(self, x: Tensor) -> Tensor:
        flat = x.flatten(0, 1)
        return flat if self._even else flat.index_select(0, self._slots)

    def sums(self, x: Tensor) -> Tensor:
        """[tokens, width] -> [sequences, width], in fp32"""
        return (self.spread(x.float()) * self.present[..., None]).sum(1)

    def bias(self, dtype: torch.dtype, causal: bool = False) -> Tensor:
        if (dtype, causal) not in self._biases:
            visible = self.present[:, None, None]
            if causal:  # which hides the padding too
                visible = visible.new_ones(self.longest, self.longest).tril()
            self._biases[dtype, causal] = attention_bias(visible, dtype)
        return self._biases[dtype, causal]


def attention_bias(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)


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
