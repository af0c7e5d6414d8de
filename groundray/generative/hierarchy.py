"""Training DialogBERT."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from groundray.config import WriterConfig
from groundray.decoding.prompts import Prompt, with_all_personas
from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError
from groundray.generative.whole_prefix import Lesson, reply_loss, save_network
from groundray.networks import pretrained
from groundray.networks.bert import framed
from groundray.networks.dialogbert import DialogBertNetwork
from groundray.networks.tokens import Tokens
from groundray.stages import Example

_UTTERANCES = 7


def utterance_prompt(tokens: Tokens, max_tokens: int, turn: Turn, grounding: Grounding) -> Prompt:
    """The persona and the passage come first, as two more utterances."""
    persona = " ".join(one.text for one in grounding.persona)
    passage = " ".join(one.content for one in grounding.knowledge)
    texts = [*filter(None, (persona, passage)), *turn.utterances[-_UTTERANCES:]]
    pairs = framed(tokens, texts, max_tokens)
    return Prompt.joined([Prompt(ids, truncated=len(ids) == max_tokens) for ids, _ in pairs])


@dataclass(frozen=True)
class HierarchyObjective:
    config: WriterConfig
    regression_weight: float
    order_weight: float

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        tokens, most, examples = Tokens(self.config.base), self.config.max_tokens, []
        mask = [
            *tokens.before,
            pretrained.load_tokenizer(self.config.base).mask_token_id,
            *tokens.after,
        ]
        for turn in (turn for turn in turns if turn.reply):
            prompt = utterance_prompt(tokens, most, turn, with_all_personas(turn))
            lesson = Lesson(
                prompt, (tokens.encode([turn.reply or ""])[0] + tokens.after)[: 2 * most]
            )
            examples.append(Example((lesson, mask), len(prompt.ids), len(lesson.reply)))
        return examples

    def build(self) -> nn.Module:
        return DialogBertNetwork(partial(self._bert, self.config.base))

    def _bert(self, base: str, **changes: Any) -> Any:
        bert = pretrained.load_encoder(base, self.config.shape, **changes)
        if bert.config.model_type != "bert":
            raise GroundrayError(f"generator.base is a {bert.config.model_type}; give a BERT")
        return bert

    def loss(self, network: Any, inputs: Sequence[tuple[Lesson, list[int]]]) -> Tensor:
        lessons, mask = [lesson for lesson, _ in inputs], inputs[0][1]
        prompts = [one.prompt for one in lessons]
        vectors, dialogues = network.read([p.ids for p in prompts], [p.parts for p in prompts])
        memory = network.in_context(vectors, dialogues)
        loss = reply_loss(network, memory, dialogues.present, mask[0], lessons)
        tokens = sum(len(one.reply) for one in lessons) / len(lessons)  # the loop divides by them
        if weight := self.regression_weight:
            loss = loss + weight * tokens * network.masked_regression(vectors, dialogues, mask)
        if weight := self.order_weight:
            loss = loss + weight * tokens * network.order_ranking(vectors, dialogues)
        return loss

    def export(self, network: Any, folder: Path) -> None:
        save_network(network, self.config.base, folder)
        network.utterances.config.save_pretrained(folder)
