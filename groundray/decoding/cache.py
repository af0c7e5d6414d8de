"""A cohort's keys and values. Nothing is reordered when beams change places."""

import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.layers import attend, attention_bias


class BeamCache:
    """A turn's hypotheses share its encoded source, and one list of entries for their tokens.

    Each hypothesis attends to the entries of its own ancestors, which a mask picks out. A new
    entry takes the place of one that no live hypothesis descends from, so the list stays short.
    """

    def __init__(self, memories: list[Tensor], source_bias: Tensor) -> None:
        # Both hold one [turns, 2, heads, entries, head width] for each layer.
        self._memories = [memory.transpose(0, 1).contiguous() for memory in memories]
        self._entries = [memory[:, :, :, :0] for memory in self._memories]
        self._source_bias = source_bias
        self._ancestors = source_bias.new_zeros(len(source_bias), 1, 0, dtype=torch.bool)
        self.position = -1

    def advance(self, parents: Tensor) -> None:
        """Make room for one more token after each of `parents`: [turns, width]."""
        earlier_turns, earlier_width, earlier_used = self._ancestors.shape
        turns, width = parents.shape
        if turns < earlier_turns:
            self._keep(parents[:, 0] // earlier_width)
        ancestors = functional.pad(self._ancestors.flatten(0, 1)[parents], (0, width))
        places = ancestors.any(1).byte().argsort(dim=1, stable=True)[:, :width]
        used = max(earlier_used, int(places.max()) + 1)
        self._ancestors = ancestors.scatter_(2, places[..., None], True)[:, :, :used]
        self._bias = attention_bias(self._ancestors[:, None], self._source_bias.dtype)

        _, _, heads, capacity, _ = self._entries[0].shape
        if used > capacity:
            more = max(used - capacity, capacity, 64)
            self._entries = [functional.pad(layer, (0, 0, 0, more)) for layer in self._entries]
            capacity += more
        lists = torch.arange(turns * 2 * heads, device=places.device).view(turns, -1, 1)
        self._rows = (lists * capacity + places[:, None]).flatten()
        self.position += 1

    def _keep(self, turns: Tensor) -> None:
        """In place, copying only the turns whose slot changes."""
        slots = torch.arange(len(turns), device=turns.device)
        moved = slots[turns != slots]

        def keep(tensor: Tensor) -> Tensor:
            return tensor.index_copy_(0, moved, tensor.index_select(0, turns[moved]))[: len(turns)]

        self._memories = [keep(memory) for memory in self._memories]
        self._entries = [keep(layer) for layer in self._entries]
        self._source_bias = keep(self._source_bias)

    def attend_to_reply(self, layer: int, projected: Tensor) -> Tensor:
        """`projected` is the new queries, keys and values: [3, turns, heads, width, head width]."""
        entries, head_width = self._entries[layer], projected.shape[-1]
        new = projected[1:].transpose(0, 1).reshape(-1, head_width)
        entries.view(-1, head_width).index_copy_(0, self._rows, new)
        keys, values = entries[:, :, :, : self._bias.shape[-1]].unbind(1)
        return attend(projected[0], keys, values, self._bias)

    def attend_to_source(self, layer: int, projected: Tensor) -> Tensor:
        keys, values = self._memories[layer].unbind(1)
        return attend(projected[0], keys, values, self._source_bias)
