"""Training Meena's network from nothing, with a vocabulary of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from groundray.decoding.prompts import with_all_personas
from groundray.dialogue import Turn
from groundray.generative.causal import Joiner
from groundray.generative.whole_prefix import Lesson, reply_loss, save_network
from groundray.networks.evolved import Evolved, EvolvedShape
from groundray.networks.pretrained import load_tokenizer
from groundray.networks.tokens import Tokens
from groundray.stages import Example


def learn_vocabulary(base: str, size: int, turns: Sequence[Turn], folder: Path) -> None:
    """A tokenizer of the base's kind."""
    texts = ([turn.question, turn.reply or ""] for turn in turns)
    load_tokenizer(base).train_new_from_iterator(texts, size, show_progress=False).save_pretrained(
        folder
    )


@dataclass(frozen=True)
class EvolvedObjective:
    shape: EvolvedShape
    max_tokens: int
    vocabulary: Callable[[], Path]

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        joiner, examples = Joiner(Tokens(self.vocabulary()), self.max_tokens), []
        for turn in (turn for turn in turns if turn.reply):
            prompt = joiner(turn, with_all_personas(turn))
            lesson = Lesson(prompt, joiner.exchange(prompt, turn.reply or "").reply)
            examples.append(
                Example((lesson, joiner.tokens.end), len(prompt.ids), len(lesson.reply))
            )
        return examples

    def build(self) -> nn.Module:
        return Evolved(self.shape)

    def loss(self, network: Any, inputs: Sequence[tuple[Lesson, int]]) -> Tensor:
        lessons = [lesson for lesson, _ in inputs]
        memory, present = network.encode([one.prompt.ids for one in lessons], ())
        return reply_loss(network, memory, present, inputs[0][1], lessons)

    def export(self, network: Any, folder: Path) -> None:
        save_network(network, self.vocabulary(), folder)
