"""BART, one token at a time. All cohorts share each pass over the weights."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from groundray.decoding.adapter import Move, Scores
from groundray.decoding.cache import Attention, Replies, Sources
from groundray.decoding.shortlist import COMMON, Shortlist
from groundray.hardware import Hardware
from groundray.networks.bart import Bart
from groundray.networks.batching import batch_tokens
from groundray.networks.weights import Frozen, Function

_Attend = Callable[[Attention, int, Tensor], Tensor]


class _State(NamedTuple):
    sources: Sources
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
        self.start_tokens = start_tokens
        self.end_token: int = model.config.eos_token_id
        self._device, self._group_tokens = hardware.device, batch_tokens(hardware) // 4
        weights = Frozen(hardware, int8=bool(rehearsal))
        self._bart = Bart(model, weights)
        self._replies = Replies(len(self._bart.decoder), self._bart.words.weight)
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
        return _State(Sources(*self._bart.encode_in_groups(sources, self._group_tokens)), own)

    @torch.inference_mode()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        self._replies.widen(places)
        turns = [self._indices(move.turns) for move in moves]
        x, sizes = self._decode(moves, turns), [*map(len, turns)]
        common = self._head(x).split_with_sizes(sizes)
        if self._rare is None:
            return [Scores(logits.log_softmax(1, torch.float32)) for logits in common]
        parts = zip(moves, x.split_with_sizes(sizes), common, turns, strict=True)
        return [move.state.shortlist.scores(*own, self._rare) for move, *own in parts]

    def _decode(self, moves: Sequence[Move], turns: list[Tensor]) -> Tensor:
        attentions, sizes = [], [*map(len, turns)]
        rows: list[tuple[int, int, int]] = []
        for move, own in zip(moves, turns, strict=True):
            paths = [(*path, place) for path, place in zip(move.paths, move.places, strict=True)]
            sources = move.state.sources
            attentions.append(Attention(sources, self._replies, own, self._indices(paths)))
            rows += zip(move.tokens, map(len, move.paths), move.places, strict=True)
        tokens, positions, places = self._indices(rows).long().T
        x = self._bart.embed_target(tokens, positions)
        width = x.shape[1]

        def mix(attend: _Attend, layer: int, queries: Tensor) -> Tensor:
            if len(attentions) == 1:
                return attend(attentions[0], layer, queries)
            parts = zip(attentions, queries.split_with_sizes(sizes), strict=True)
            return torch.cat([attend(attention, layer, own) for attention, own in parts])

        def store_and_mix(layer: int, projected: Tensor) -> Tensor:
            self._replies.layers[layer].index_copy_(0, places, projected[:, width:])
            return mix(Attention.to_reply, layer, projected[:, :width])

        for index, layer in enumerate(self._bart.decoder):
            x = layer.own.attention(x, partial(store_and_mix, index))
            x = layer.cross_attention(x, partial(mix, Attention.to_source, index))
            x = layer.own.finish(x)
        return x

    def _indices(self, values: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.array(values, np.int32)).to(self._device)
