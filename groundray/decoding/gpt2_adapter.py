"""GPT-2, one token at a time. A turn's hypotheses share its prompt's keys and values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from groundray.decoding.adapter import Move
from groundray.decoding.cache import Attention, Replies, Sources, Step
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores
from groundray.hardware import Hardware
from groundray.networks.gpt2 import Gpt2
from groundray.networks.packing import Packing, attention_bias
from groundray.networks.weights import Frozen

# From the states of the prompts, a vector for each that is added to every state of its reply.
Planner = Callable[[Tensor, Packing], Tensor]


class _State(NamedTuple):
    sources: Sources
    lengths: Tensor
    plans: Tensor | None


class Gpt2Adapter:
    """With `open_prompt`, a prompt's tokens all see each other."""

    def __init__(
        self,
        model: Any,
        end_token: int,
        hardware: Hardware,
        open_prompt: bool = False,
        planner: Planner | None = None,
    ) -> None:
        self.start_tokens, self.end_token = [end_token], end_token
        self._open_prompt, self._planner = open_prompt, planner
        weights = Frozen(hardware)
        self._gpt2 = Gpt2(model.transformer, weights)
        self._head = weights.product(model.lm_head.weight, None)
        self._replies = Replies(len(self._gpt2.blocks), self._gpt2.words.weight)

    @torch.inference_mode()
    def start(self, prompts: Sequence[Prompt]) -> _State:
        lengths, kept = [len(one.ids) for one in prompts], list[Tensor]()
        # A planner reads the state of the start token too. The first step makes it again.
        sequences = [one.ids + self.start_tokens * bool(self._planner) for one in prompts]
        x, packing = self._gpt2.states(
            sequences, lengths if self._open_prompt else None, None, kept
        )
        ends = packing.starts.new_tensor(lengths)
        seen = torch.arange(packing.present.shape[1], device=x.device) < ends[:, None]
        memories = [(keys.mT.contiguous(), values.contiguous()) for keys, values in kept]
        sources = Sources(memories, attention_bias(seen[:, None], x.dtype))
        return _State(sources, ends, self._planner(x, packing) if self._planner else None)

    @torch.inference_mode()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        gpt2, states = self._gpt2, [move.state for move in moves]
        step = Step(moves, [state.sources for state in states], self._replies, places)
        own = list(zip(states, step.turns, strict=True))
        positions = step.positions + torch.cat([state.lengths[turns] for state, turns in own])
        x = gpt2.words(step.tokens) + gpt2.positions(positions)
        for index, block in enumerate(gpt2.blocks):
            x = block(x, partial(step.store_and_mix, Attention.to_both, index))
        x = gpt2.norm(x)
        if self._planner:
            x = x + torch.cat([state.plans[turns] for state, turns in own])
        log_probs = self._head(x).log_softmax(1, torch.float32)
        return list(map(Scores, log_probs.split_with_sizes(step.sizes)))
