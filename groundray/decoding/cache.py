"""Keys and values for decoding. Nothing is reordered, and no turn is padded to another's rows."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.ragged import Products, ranges


class Sources:
    """A cohort's encoded sources."""

    def __init__(self, memories: Sequence[tuple[Tensor, Tensor]], bias: Tensor) -> None:
        """A layer has keys [turns, heads, head width, source] and values, the other way round."""
        _, self.heads, self.head_width, self.length = memories[0][0].shape
        self.memories = [(keys.flatten(0, 2), values.flatten(0, 2)) for keys, values in memories]
        self.bias = bias


class Replies:
    """The keys and values at each of the engine's places, side by side, for each layer."""

    def __init__(self, layers: int, like: Tensor) -> None:
        self.layers = [like.new_empty(0, 2 * like.shape[-1])] * layers

    def widen(self, places: int) -> None:
        if (more := places - len(self.layers[0])) > 0:
            for index, entries in enumerate(self.layers):
                self.layers[index] = functional.pad(entries, (0, 0, 0, more))


class Attention:
    """Of one cohort's rows in one step. `paths` [rows, position] end in each row's own place."""

    def __init__(self, sources: Sources, replies: Replies, turns: Tensor, paths: Tensor) -> None:
        self._sources, self._replies, heads = sources, replies, sources.heads
        self._scale = sources.head_width**-0.5
        matrices = ranges(turns, heads)
        self._source_keys = Products(ranges(matrices, sources.head_width))
        self._source_values = Products(ranges(matrices, sources.length))
        self._bias = sources.bias.index_select(0, turns)
        self._reply_keys = (2 * paths).flatten()
        self._reply_values = Products(ranges(2 * paths + 1, heads).mT)

    def to_source(self, layer: int, query: Tensor) -> Tensor:
        keys, values = self._sources.memories[layer]
        scores = torch.add(self._bias, self._source_keys(query, keys), alpha=self._scale)
        return self._source_values(scores.softmax(2), values).flatten(1)

    def to_reply(self, layer: int, query: Tensor) -> Tensor:
        entries, (rows, width) = self._replies.layers[layer], query.shape
        head_width = self._sources.head_width
        keys = entries.view(-1, width).index_select(0, self._reply_keys).view(rows, -1, width)
        scores = keys.mul_(query[:, None] * self._scale).unflatten(2, (-1, head_width)).sum(3)
        return self._reply_values(scores.mT.softmax(2), entries.view(-1, head_width)).flatten(1)
