"""BART, one token at a time. All cohorts share each pass over the weights."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from groundray.decoding.adapter import Move
from groundray.decoding.cache import BeamCache
from groundray.hardware import Hardware
from groundray.networks.bart import Bart
from groundray.networks.layers import split_heads
from groundray.networks.weights import Frozen

_Attention = Callable[[BeamCache, int, Tensor], Tensor]


class BartAdapter:
    def __init__(self, model: Any, start_tokens: list[int], hardware: Hardware) -> None:
        self._bart = Bart(model, Frozen(hardware))
        self._device = hardware.device
        self._log_probs = torch.empty(0)
        *self._opening, self.first_token = start_tokens
        self.end_token: int = model.config.eos_token_id

    @torch.inference_mode()
    def start(self, sources: Sequence[Sequence[int]]) -> BeamCache:
        cache = BeamCache(*self._bart.encode(sources))
        rows = torch.arange(len(sources))[:, None]
        for token in self._opening:
            self._decode([Move(cache, torch.full_like(rows, token), rows)])
        return cache

    @torch.inference_mode()
    def step(self, moves: Sequence[Move]) -> list[Tensor]:
        logits = self._bart.logits(self._decode(moves))
        # A block this large would be fresh memory from the system in every step.
        if len(self._log_probs) < len(logits):
            self._log_probs = torch.empty_like(logits, dtype=torch.float32)
        log_probs = self._log_probs[: len(logits)].copy_(logits)
        return _by_cohort(torch.log_softmax(log_probs, -1, out=log_probs), moves)

    def _decode(self, moves: Sequence[Move]) -> Tensor:
        for move in moves:
            move.state.advance(move.parents.to(self._device))
        tokens = torch.cat([move.tokens.flatten() for move in moves])
        positions = torch.cat([torch.full((m.tokens.numel(),), m.state.position) for m in moves])
        x = self._bart.embed_target(tokens.to(self._device), positions.to(self._device))

        def mix(attention: _Attention, index: int, parts: int, projected: Tensor) -> Tensor:
            heads = self._bart.decoder[index].own.heads
            mixed = [
                attention(move.state, index, split_heads(rows, parts, heads)).flatten(0, 1)
                for move, rows in zip(moves, _by_cohort(projected, moves), strict=True)
            ]
            return mixed[0] if len(mixed) == 1 else torch.cat(mixed)

        for index, layer in enumerate(self._bart.decoder):
            x = layer.own.attention(x, partial(mix, BeamCache.attend_to_reply, index, 3))
            x = layer.cross_attention(x, partial(mix, BeamCache.attend_to_source, index, 1))
            x = layer.own.finish(x)
        return x


def _by_cohort(rows: Tensor, moves: Sequence[Move]) -> list[Tensor]:
    parts = rows.split_with_sizes([move.tokens.numel() for move in moves])
    return [part.view(*move.tokens.shape, -1) for part, move in zip(parts, moves, strict=True)]
