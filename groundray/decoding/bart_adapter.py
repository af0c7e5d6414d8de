"""BART, one token at a time. All cohorts share each pass over the weights."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from groundray.decoding.adapter import Move, Scores
from groundray.decoding.cache import BeamCache
from groundray.decoding.shortlist import COMMON, Shortlist
from groundray.hardware import Hardware
from groundray.networks.bart import Bart
from groundray.networks.batching import batch_tokens
from groundray.networks.weights import Frozen, Function

_Attention = Callable[[BeamCache, int, Tensor], Tensor]


class _State(NamedTuple):
    cache: BeamCache
    shortlist: Shortlist | None


class BartAdapter:
    """With `rehearsal`, sources and replies like those to come, it takes its shortcuts."""

    def __init__(
        self,
        model: Any,
        start_tokens: list[int],
        hardware: Hardware,
        rehearsal: Sequence[tuple[list[int], list[int]]] = (),
    ) -> None:
        *self._opening, self.first_token = start_tokens
        self.end_token: int = model.config.eos_token_id
        self._device, self._group_tokens = hardware.device, batch_tokens(hardware) // 4
        weights = Frozen(hardware, int8=bool(rehearsal))
        self._bart = Bart(model, weights)
        head, bias = model.lm_head.weight, model.final_logits_bias[0]
        tied = head is model.model.decoder.embed_tokens.weight and not bias.any()
        self._rare: Function | None = None
        if rehearsal and hardware.is_cpu and tied and len(head) > 2 * COMMON:
            head, bias, self._rare = head[:COMMON], None, weights.product(head[COMMON:], None)
        self._head = Frozen(hardware).product(head, bias)
        if rehearsal and hardware.has_int8:
            with torch.inference_mode():
                sources, replies = zip(*rehearsal, strict=True)
                x = self._bart.states(sources, [start_tokens + reply for reply in replies])
                if self._rare:
                    self._rare(x)
            weights.settle()

    @torch.inference_mode()
    def start(self, sources: Sequence[Sequence[int]]) -> _State:
        own = Shortlist(sources, self._bart.words.weight) if self._rare else None
        state = _State(BeamCache(*self._bart.encode_in_groups(sources, self._group_tokens)), own)
        turns = len(sources)
        for token in self._opening:
            self._decode([Move(state, [*range(turns)], [[token]] * turns, [[0]] * turns)])
        return state

    @torch.inference_mode()
    def step(self, moves: Sequence[Move]) -> list[Scores]:
        x = self._decode(moves)
        sizes = [sum(map(len, move.tokens)) for move in moves]
        common = self._head(x).split_with_sizes(sizes)
        scores = []
        for move, states, logits in zip(moves, x.split_with_sizes(sizes), common, strict=True):
            cache, shortlist = move.state
            if self._rare is None:
                scores.append(Scores(logits.log_softmax(1, torch.float32)))
            else:
                shortlist.keep(move.slots)
                scores.append(shortlist.scores(states, logits, cache, self._rare))
        return scores

    def _decode(self, moves: Sequence[Move]) -> Tensor:
        caches: list[BeamCache] = [move.state.cache for move in moves]
        tokens, positions, sizes = [], [], []
        for cache, move in zip(caches, moves, strict=True):
            cache.advance(move)
            own = [*chain(*move.tokens)]
            tokens += own
            positions += [cache.position] * len(own)
            sizes.append(len(own))
        x = self._bart.embed_target(*torch.tensor([tokens, positions], device=self._device))

        def mix(attention: _Attention, index: int, projected: Tensor) -> Tensor:
            if len(caches) == 1:
                return attention(caches[0], index, projected)
            parts = zip(caches, projected.split_with_sizes(sizes), strict=True)
            return torch.cat([attention(cache, index, rows) for cache, rows in parts])

        for index, layer in enumerate(self._bart.decoder):
            x = layer.own.attention(x, partial(mix, BeamCache.attend_to_reply, index))
            x = layer.cross_attention(x, partial(mix, BeamCache.attend_to_source, index))
            x = layer.own.finish(x)
        return x
