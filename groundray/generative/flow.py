"""WeChat's planning model (Li et al., 2021): the next utterance is a step between states."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GPT2Config, GPT2Model

from groundray.decoding.prompts import with_all_personas
from groundray.dialogue import Turn
from groundray.generative.causal import CausalObjective, Exchange, Joiner
from groundray.networks.gpt2 import Gpt2, Headed, bag_of_words, last_states
from groundray.networks.packing import Packing
from groundray.networks.seq2seq import log_probs_of
from groundray.networks.weights import Live


def planning_model(lm: Any) -> Headed:
    own, width = lm.config, lm.config.n_embd
    shape = {"n_embd": width, "n_head": own.n_head, "n_positions": own.n_positions}
    flow = GPT2Model(GPT2Config(vocab_size=1, n_layer=1, bos_token_id=0, eos_token_id=0, **shape))
    flow.wte.requires_grad_(False)
    step, merge, bag = (nn.Linear(width, width) for _ in range(3))
    nn.init.zeros_(merge.weight), nn.init.zeros_(merge.bias)  # so that it starts as plain GPT-2
    return Headed(lm, flow=flow, step=step, merge=merge, bag=bag)


def predicted_steps(
    heads: Any, x: Tensor, packing: Packing, end: int
) -> tuple[Tensor, Tensor, Packing]:
    """The dialogue's state at the end of each utterance, and the step from it to the next."""
    ends = packing.ids == end
    counts = torch.bincount(packing.rows[ends], minlength=len(packing.starts)).tolist()
    utterances = Packing([[0] * count for count in counts], x.device)
    states = functional.layer_norm(x[ends], x.shape[1:])
    flowed = heads["flow"](inputs_embeds=utterances.spread(states), use_cache=False)
    return states, heads["step"](utterances.pack(flowed.last_hidden_state)), utterances


def plans(heads: Any, end: int, x: Tensor, packing: Packing) -> Tensor:
    _, steps, utterances = predicted_steps(heads, x, packing, end)
    planned: Tensor = heads["merge"](last_states(steps, utterances, [1] * len(packing.starts)))
    return planned


@dataclass(frozen=True, kw_only=True)
class ShiftedObjective(CausalObjective):
    """A `share` of the turns follow the start of another dialogue, as when a user changes topic."""

    share: float = field()
    seed: int = field()

    def exchanges(self, joiner: Joiner, turns: Sequence[Turn]) -> Iterable[Exchange]:
        chance = random.Random(self.seed)
        for turn in turns:
            if chance.random() < self.share and (other := chance.choice(turns)) is not turn:
                opening = other.messages[: chance.randint(1, len(other.messages))]
                turn = turn.model_copy(update={"messages": opening + turn.messages})
            yield joiner.exchange(joiner(turn, with_all_personas(turn)), turn.reply or "")


class FlowObjective(ShiftedObjective):
    def build(self) -> nn.Module:
        return planning_model(super().build())

    def loss(self, network: Any, inputs: Sequence[Exchange]) -> Tensor:
        generation, flow, bag = self.terms(network, inputs)
        return generation + flow + bag

    def terms(self, network: Any, inputs: Sequence[Exchange]) -> tuple[Tensor, Tensor, Tensor]:
        lm, heads, end = network.lm, network.heads, inputs[0].prompt[-1]
        replies = [one.reply for one in inputs]
        whole = [[*one.prompt, *one.reply[:-1], end] for one in inputs]
        x, packing = Gpt2(lm.transformer, Live(network.training)).states(whole)
        states, steps, utterances = predicted_steps(heads, x, packing, end)
        follows = utterances.positions[1:] > 0
        errors = ((states + steps)[:-1] - states[1:].detach())[follows].float().square().mean(1)
        planned = last_states(steps, utterances, [2] * len(inputs))[::2]
        lengths = packing.starts.new_tensor([*map(len, replies)])
        from_end = packing.present.sum(1)[packing.rows] - packing.positions
        writing = x[(from_end > 1) & (from_end <= lengths[packing.rows] + 1)]
        logits = lm.lm_head(writing + heads["merge"](planned).repeat_interleave(lengths, 0))
        bag = bag_of_words(lm.lm_head(heads["bag"](planned)), replies)
        return -log_probs_of(logits, replies).sum(), errors.mean() * lengths.sum(), -bag

    def export(self, network: Any, folder: Path) -> None:
        network.save(self.config.base, folder)
