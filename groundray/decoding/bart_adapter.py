"""BART, one token at a time. All cohorts share each pass over the weights."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from groundray.decoding.adapter import Move
from groundray.decoding.cache import Attention, Replies, Sources, Step
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores
from groundray.decoding.shortlist import COMMON, Shortlist
from groundray.hardware import Hardware
from groundray.networks.bart import Bart
from groundray.networks.batching import batch_tokens
from groundray.networks.weights import Frozen, Function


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
        shortlist: bool = True,
    ) -> None:
        self.start_tokens = start_tokens
        self.end_token: int = model.config.eos_token_id
        self._device, self._group_tokens = hardware.device, batch_tokens(hardware) // 4
        # Attention's time goes to reading the sources' keys and values, so they take 16 bits.
        halved = hardware.has_int8 and hardware.dtype == torch.float32
        self._stored = torch.float16 if halved else hardware.dtype
        weights = Frozen(hardware, int8=bool(rehearsal))
        self._bart = Bart(model, weights)
        self._replies = Replies(len(self._bart.decoder), self._bart.words.weight)
        head, bias = model.lm_head.weight, model.final_logits_bias[0]
        tied = head is model.model.decoder.embed_tokens.weight and not bias.any()
        self._rare: Function | None = None
        if rehearsal and shortlist and hardware.is_cpu and tied and len(head) > 2 * COMMON:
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
    def start(self, prompts: Sequence[Prompt]) -> _State:
        sources, parts = [one.ids for one in prompts], [one.parts for one in prompts]
        own = Shortlist(sources, self._bart.words.weight) if self._rare else None
        encoded = self._bart.encode_in_groups(sources, parts, self._group_tokens, self._stored)
        return _State(Sources(*encoded), own)

    @torch.inference_mode()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        step = Step(moves, [move.state.sources for move in moves], self._replies, places)
        x, sizes, turns = self._decode(step), step.sizes, step.turns
        common = self._head(x).split_with_sizes(sizes)
        if self._rare is None:
            return [Scores(logits.log_softmax(1, torch.float32)) for logits in common]
        parts = zip(moves, x.split_with_sizes(sizes), common, turns, strict=True)
        return [move.state.shortlist.scores(*own, self._rare) for move, *own in parts]

    def _decode(self, step: Step) -> Tensor:
        to_reply = partial(step.store_and_mix, Attention.to_reply)
        to_source = partial(step.mix, Attention.to_source)
        return self._bart.decode(step.tokens, step.positions, to_reply, to_source)
