"""PLATO-2's second stage (Bao et al., 2020): a reply for each latent act."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import log
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.authoring.author import Alternatives, Author, Draft
from groundray.authoring.scripts import Script
from groundray.config import DecodingConfig
from groundray.decoding.causal import Causal
from groundray.dialogue import Grounding, Turn
from groundray.generative.causal import CausalObjective, Exchange, Joiner
from groundray.networks import pretrained
from groundray.networks.gpt2 import Gpt2, Headed, bag_of_words, last_states
from groundray.networks.seq2seq import log_probs_of
from groundray.networks.weights import Live

_ACT_SPREAD = 0.1  # about that of the embeddings of words


@dataclass(frozen=True, kw_only=True)
class LatentObjective(CausalObjective):
    """The acts are the last tokens of the vocabulary, after the one that asks which act it is."""

    start: Callable[[], Path] = field()
    acts: int = field()

    def build(self) -> nn.Module:
        lm = pretrained.load_gpt2(self.start(), added_tokens=self.acts + 1)
        width = lm.config.n_embd
        lm.transformer.wte.weight.data[-self.acts :].normal_(0, _ACT_SPREAD)
        return Headed(lm, act=nn.Linear(width, self.acts), bag=nn.Linear(width, width))

    def loss(self, network: Any, inputs: Sequence[Exchange]) -> Tensor:
        lm, replies = network.lm, [one.reply for one in inputs]
        gpt2, size = Gpt2(lm.transformer, Live(network.training)), lm.config.vocab_size
        whole = [[size - self.acts - 1, *one.prompt, *one.reply] for one in inputs]
        x, packing = gpt2.states(whole, [*map(len, whole)])
        # The last token's state, since GPT-2's first has little to do with the text.
        posterior = network.heads["act"](last_states(x, packing, [1] * len(whole))).float()
        acts = gpt2.words(torch.arange(size - self.acts, size, device=x.device))
        drawn = functional.gumbel_softmax(posterior, hard=True).to(acts.dtype) @ acts
        opened = [len(one.prompt) for one in inputs]
        x, packing = gpt2.states([ids[:-1] for ids in whole], opened, drawn)
        logits = lm.lm_head(last_states(x, packing, [*map(len, replies)]))
        bag = lm.lm_head(network.heads["bag"](functional.normalize(x[packing.starts]) + drawn))
        return -log_probs_of(logits, replies).sum() - bag_of_words(bag, replies)

    def export(self, network: Any, folder: Path) -> None:
        super().export(network.lm, folder)


class EachAct(Author):
    def __init__(self, model: Causal, joiner: Joiner, acts: range) -> None:
        super().__init__(model, joiner)
        self._acts = acts

    def alternatives(self, turn: Turn, grounding: Grounding) -> Alternatives:
        prompt, share = self.prompt(turn, grounding), -log(len(self._acts))
        return [(prompt._replace(ids=[act, *prompt.ids]), share) for act in self._acts]

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        prompts = [prompt for prompt, _ in self.alternatives(turn, grounding)]
        found = yield [self.ask(turn, prompt, settings) for prompt in prompts]
        return Draft(sorted((own[0] for own in found), key=lambda one: -one.score), prompts[0])
