"""A cohort's keys and values. Nothing is reordered when beams change places."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundray.decoding.adapter import Move
from groundray.networks.layers import attend

_HIDDEN = np.array([-np.inf, 0], np.float32)  # the bias, by whether an entry is an ancestor
_GROWTH = 32


class BeamCache:
    """A turn's rows share its encoded source, and one list of entries for their tokens.

    Each row attends to the entries of its own ancestors, which a mask picks out. A new entry takes
    the place of one that no live row descends from, so the list stays short. Turns may differ in
    their number of rows: only attention sees them padded.
    """

    def __init__(self, memories: list[Tensor], source_bias: Tensor) -> None:
        # Both hold keys and values by turns, each [turns, heads, entries, head width].
        self._memories = [half.contiguous() for memory in memories for half in memory]
        self._entries = [memory[:, :, :0] for memory in self._memories]
        self._source_bias = source_bias
        self._ancestors = np.zeros((len(source_bias), 1, 0), bool)
        self.position = -1

    def advance(self, move: Move) -> None:
        """Make room for one more token after each parent."""
        device = self._source_bias.device
        if len(move.slots) < len(self._ancestors):
            keep = Keeper(move.slots)
            self._memories, self._entries = (
                [*map(keep, self._memories)],
                [*map(keep, self._entries)],
            )
            self._source_bias = keep(self._source_bias)
        counts = np.array([len(own) for own in move.parents])
        turns, width = self._shape = len(counts), int(counts.max())
        parents = [own + own[:1] * (width - len(own)) for own in move.parents]
        ancestors = self._ancestors[np.array(move.slots)[:, None], parents]
        if (lacking := (ancestors.any(1).sum(1) + counts).max() - ancestors.shape[2]) > 0:
            more = -(-max(int(lacking), ancestors.shape[2] // 4) // _GROWTH) * _GROWTH
            self._entries = [functional.pad(half, (0, 0, 0, more)) for half in self._entries]
            ancestors = np.concatenate([ancestors, np.zeros((turns, width, more), bool)], 2)
        present = np.arange(width) < counts[:, None]
        owners, rows = present.nonzero()
        places = ancestors.any(1).argsort(1, kind="stable")[owners, rows]
        ancestors[owners, rows, places] = True
        self._ancestors, self._even = ancestors, bool(present.all())
        bias = torch.from_numpy(_HIDDEN[ancestors.view(np.uint8)])
        self._bias = bias.to(device, self._source_bias.dtype)[:, None]
        _, heads, capacity, _ = self._entries[0].shape
        lists = owners[:, None] * heads + np.arange(heads)
        origins = (counts.cumsum() - counts)[:, None] + present * np.arange(width)
        self.owners, self._places, self._origins, self._slots = (
            torch.from_numpy(indices.ravel()).to(device)
            for indices in (
                owners,
                lists * capacity + places[:, None],
                origins,
                owners * width + rows,
            )
        )
        self.position += 1

    def spread(self, x: Tensor) -> Tensor:
        """[rows, width] -> [turns, most rows, width]"""
        return (x if self._even else x.index_select(0, self._origins)).view(*self._shape, -1)

    def pack(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1) if self._even else x.flatten(0, 1).index_select(0, self._slots)

    def attend_to_reply(self, layer: int, projected: Tensor) -> Tensor:
        """`projected` is the new queries, keys and values, side by side."""
        query, *new = projected.chunk(3, 1)
        halves = self._entries[2 * layer : 2 * layer + 2]
        for half, rows in zip(halves, new, strict=True):
            head_width = half.shape[3]
            half.view(-1, head_width).index_copy_(0, self._places, rows.reshape(-1, head_width))
        return self._attend(query, halves, self._bias)

    def attend_to_source(self, layer: int, query: Tensor) -> Tensor:
        return self._attend(query, self._memories[2 * layer : 2 * layer + 2], self._source_bias)

    def _attend(self, query: Tensor, halves: list[Tensor], bias: Tensor) -> Tensor:
        keys, values = halves
        heads = self.spread(query).unflatten(2, (keys.shape[1], -1)).transpose(1, 2)
        return self.pack(attend(heads, keys, values, bias))


class Keeper:
    """Keeps a tensor's rows at `slots`, in place, copying only those that move."""

    def __init__(self, slots: list[int]) -> None:
        self._moves = [(new, old) for new, old in enumerate(slots) if new != old]
        self._count = len(slots)

    def __call__(self, tensor: Tensor) -> Tensor:
        for new, old in self._moves:
            tensor[new] = tensor[old]
        return tensor[: self._count]
