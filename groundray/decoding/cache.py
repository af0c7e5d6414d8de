"""A cohort's keys and values. Nothing is reordered when beams change places."""

import torch
from torch import Tensor

from groundray.networks.layers import attend, attention_bias

# Steps between two sweeps of the entries that no live hypothesis descends from.
_STEPS_PER_SWEEP = 6


class BeamCache:
    """A turn's hypotheses share its encoded source, and append to one list of entries.

    Each hypothesis attends to the entries of its own ancestors, which a mask picks out.
    """

    def __init__(self, memories: list[Tensor], source_bias: Tensor) -> None:
        self._memories = [memory.contiguous() for memory in memories]
        self._source_bias = source_bias
        _, turns, heads, _, head_width = memories[0].shape
        self._entries = source_bias.new_empty(len(memories), 2, turns, heads, 0, head_width)
        self._bias = source_bias.new_empty(turns, 1, 1, 0)  # [turns, 1, width, entries in use]
        self.position = -1

    def advance(self, parents: Tensor) -> None:
        """Make room for one more token after each of `parents`: [turns, width]."""
        turns, width = parents.shape
        earlier_turns, _, earlier_width, used = self._bias.shape
        staying = parents[:, 0] // earlier_width
        bias = self._bias.flatten(0, 2)[parents]
        if turns < earlier_turns:
            self._memories = [memory.index_select(1, staying) for memory in self._memories]
            self._source_bias = self._source_bias[staying]
        if turns < earlier_turns or used + width > self._entries.shape[4]:
            bias = self._sweep(staying, bias)
        itself = attention_bias(torch.eye(width, dtype=torch.bool, device=bias.device), bias.dtype)
        self._bias = torch.cat([bias, itself.expand(turns, -1, -1)], -1)[:, None]
        self.position += 1

    def _sweep(self, staying: Tensor, bias: Tensor) -> Tensor:
        turns, width, _ = bias.shape
        layers, _, _, heads, capacity, head_width = self._entries.shape
        alive = (bias == 0).any(1)
        used = int(alive.sum(1).max())
        kept = (~alive).byte().argsort(dim=1, stable=True)[:, :used]
        # The spare room is gathered along with the rest, to be overwritten before it is read.
        columns = torch.cat([kept, kept.new_zeros(turns, width * _STEPS_PER_SWEEP)], 1)
        shape = (layers, 2, turns, heads, columns.shape[1], head_width)
        if capacity:
            lists = torch.arange(self._entries.shape[:4].numel(), device=bias.device)
            lists = lists.view(self._entries.shape[:4])[:, :, staying]
            rows = (lists[..., None] * capacity + columns[:, None]).flatten()
            self._entries = self._entries.view(-1, head_width).index_select(0, rows).view(shape)
        else:
            self._entries = self._entries.new_empty(shape)
        return bias.gather(2, kept[:, None].expand(-1, width, -1))

    def attend_to_reply(self, layer: int, projected: Tensor) -> Tensor:
        """`projected` is the new queries, keys and values: [3, turns, heads, width, head width]."""
        entries = self._entries[layer, :, :, :, : self._bias.shape[-1]]
        entries[:, :, :, -projected.shape[3] :] = projected[1:]
        return attend(projected[0], entries[0], entries[1], self._bias)

    def attend_to_source(self, layer: int, projected: Tensor) -> Tensor:
        memory = self._memories[layer]
        return attend(projected[0], memory[0], memory[1], self._source_bias)
