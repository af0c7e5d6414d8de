"""Training a decoder-only model on the joined dialogue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from groundray.authoring.backward import BACKWARD_TOKENS, backward_prompt
from groundray.config import WriterConfig
from groundray.decoding.prompts import Prompt, with_all_personas
from groundray.dialogue import Grounding, Turn
from groundray.networks import pretrained
from groundray.networks.gpt2 import Gpt2, last_states
from groundray.networks.joined import join
from groundray.networks.seq2seq import log_probs_of
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Live
from groundray.stages import Example


class Exchange(NamedTuple):
    prompt: list[int]  # up to the end token that the reply follows
    reply: list[int]


@dataclass(frozen=True)
class Joiner:
    """The persona and the passage come first, as if they had been said."""

    tokens: Tokens
    max_tokens: int

    def __call__(self, turn: Turn, grounding: Grounding, cues: Sequence[str] = ()) -> Prompt:
        persona = " ".join(one.text for one in grounding.persona)
        passage = " ".join(one.content for one in grounding.knowledge)
        return Prompt(
            *join(self.tokens, [persona, passage], turn.utterances, cues, self.max_tokens)
        )

    def exchange(self, prompt: Prompt, reply: str) -> Exchange:
        [ids], end = self.tokens.encode([reply.strip()]), self.tokens.end
        return Exchange([*prompt.ids, end], [*ids, end][: self.max_tokens])


@dataclass(frozen=True)
class CausalObjective:
    config: WriterConfig
    open_prompt: bool = False

    def exchanges(self, joiner: Joiner, turns: Sequence[Turn]) -> Iterable[Exchange]:
        return (joiner.exchange(joiner(t, with_all_personas(t)), t.reply or "") for t in turns)

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        joiner = Joiner(Tokens(self.config.base), self.config.max_tokens)
        made = self.exchanges(joiner, [turn for turn in turns if turn.reply])
        return [Example(one, len(one.prompt + one.reply), len(one.reply)) for one in made]

    def build(self) -> nn.Module:
        network: nn.Module = pretrained.load_gpt2(self.config.base, self.config.shape)
        return network

    def loss(self, network: Any, inputs: Sequence[Exchange]) -> Tensor:
        gpt2, replies = Gpt2(network.transformer, Live(network.training)), [i.reply for i in inputs]
        opened = [len(one.prompt) - 1 for one in inputs] if self.open_prompt else None
        x, packing = gpt2.states([one.prompt + one.reply[:-1] for one in inputs], opened)
        logits = network.lm_head(last_states(x, packing, [*map(len, replies)]))
        return -log_probs_of(logits, replies).sum()

    def export(self, network: Any, folder: Path) -> None:
        pretrained.save(network, self.config.base, folder)


class BackwardObjective(CausalObjective):
    """Write the message, given its reply."""

    def exchanges(self, joiner: Joiner, turns: Sequence[Turn]) -> Iterable[Exchange]:
        for turn in turns:
            made = joiner.exchange(backward_prompt(joiner.tokens, turn.reply or ""), turn.question)
            yield made._replace(reply=made.reply[:BACKWARD_TOKENS])
