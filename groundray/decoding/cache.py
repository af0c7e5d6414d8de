"""Keys and values for decoding. Nothing is reordered, and no turn is padded to another's rows."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundray.decoding.adapter import Move
from groundray.decoding.scores import Ints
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
        return self._mix_source(layer, self._score_source(layer, query).softmax(2))

    def to_reply(self, layer: int, query: Tensor) -> Tensor:
        return self._mix_reply(layer, self._score_reply(layer, query).softmax(2))

    def to_both(self, layer: int, query: Tensor) -> Tensor:
        """As a decoder-only model does."""
        scores = torch.cat([self._score_source(layer, query), self._score_reply(layer, query)], 2)
        source, reply = scores.softmax(2).tensor_split([self._sources.length], 2)
        return self._mix_source(layer, source) + self._mix_reply(layer, reply)

    def _score_source(self, layer: int, query: Tensor) -> Tensor:
        keys = self._sources.memories[layer][0]
        return torch.add(self._bias, self._source_keys(query, keys), alpha=self._scale)

    def _mix_source(self, layer: int, weights: Tensor) -> Tensor:
        return self._source_values(weights, self._sources.memories[layer][1]).flatten(1)

    def _score_reply(self, layer: int, query: Tensor) -> Tensor:
        entries, (rows, width) = self._replies.layers[layer], query.shape
        keys = entries.view(-1, width).index_select(0, self._reply_keys).view(rows, -1, width)
        products = keys.mul_(query[:, None] * self._scale)
        return products.view(*keys.shape[:2], -1, self._sources.head_width).sum(3).mT

    def _mix_reply(self, layer: int, weights: Tensor) -> Tensor:
        entries = self._replies.layers[layer].view(-1, self._sources.head_width)
        return self._reply_values(weights, entries).flatten(1)


_Attend = Callable[[Attention, int, Tensor], Tensor]


class Step:
    """The rows of all cohorts, which share each pass over the weights."""

    def __init__(
        self, moves: Sequence[Move], sources: Sequence[Sources], replies: Replies, places: int
    ) -> None:
        def indices(values: Ints) -> Tensor:
            return torch.from_numpy(values.astype(np.int32)).to(sources[0].bias.device)

        replies.widen(places)
        self._replies, self._attentions = replies, []
        self.turns = [indices(move.turns) for move in moves]
        self.sizes = [len(move.turns) for move in moves]
        rows = []
        for move, own, turns in zip(moves, sources, self.turns, strict=True):
            paths = np.column_stack([move.paths, move.places])
            self._attentions.append(Attention(own, replies, turns, indices(paths)))
            rows.append([move.tokens, np.full(len(paths), move.paths.shape[1]), move.places])
        self.tokens, self.positions, self._places = indices(np.hstack(rows)).long()

    def mix(self, attend: _Attend, layer: int, queries: Tensor) -> Tensor:
        if len(self._attentions) == 1:
            return attend(self._attentions[0], layer, queries)
        parts = zip(self._attentions, queries.split_with_sizes(self.sizes), strict=True)
        return torch.cat([attend(attention, layer, own) for attention, own in parts])

    def store_and_mix(self, attend: _Attend, layer: int, projected: Tensor) -> Tensor:
        """`projected` holds the queries, keys and values, side by side."""
        width = projected.shape[1] // 3
        self._replies.layers[layer].index_copy_(0, self._places, projected[:, width:])
        return self.mix(attend, layer, projected[:, :width])
