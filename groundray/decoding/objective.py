"""What the generator is trained to do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

from torch import Tensor, nn
from transformers import GenerationConfig

from groundray.config import NetworkConfig, WriterConfig
from groundray.decoding.prompts import Field, Layout, Prompter
from groundray.dialogue import Grounding, Turn
from groundray.networks import pretrained
from groundray.networks.seq2seq import token_log_probs
from groundray.networks.tokens import Tokens
from groundray.stages import Example


class Lesson(NamedTuple):
    turn: Turn
    fields: list[Field]
    reply: str


@dataclass(frozen=True)
class ReplyObjective:
    """Write the reply, given its grounding."""

    config: NetworkConfig
    layout: Layout
    grounding: Callable[[Turn], Grounding] = Grounding.labelled
    # With a space before it, a reply's first word is the same tokens as within the passage.
    reply_prefix: str = ""
    lenient: bool = False
    freeze: Callable[[Any], None] | None = None  # is given the network before it is trained

    def lessons(self, turns: Sequence[Turn]) -> Iterable[Lesson]:
        return (Lesson(t, self.layout(t, self.grounding(t)), t.reply or "") for t in turns)

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        tokens, examples = Tokens(self.config.base), []
        prompter = Prompter(tokens, self.layout, self.config.max_tokens, self.lenient)
        for turn, fields, reply in self.lessons([turn for turn in turns if turn.reply]):
            source, target = prompter.frame(turn, fields).ids, self.target(tokens, reply)
            examples.append(Example((source, target), len(source), len(target)))
        return examples

    def target(self, tokens: Tokens, reply: str) -> list[int]:
        [ids] = tokens.encode([self.reply_prefix + reply.strip()])
        return (tokens.before + ids + tokens.after)[: self.config.max_tokens]

    def build(self) -> nn.Module:
        shape = self.config.shape if isinstance(self.config, WriterConfig) else None
        network = pretrained.load_seq2seq(self.config.base, shape)
        if self.freeze:
            self.freeze(network)
        return cast(nn.Module, network)

    def loss(self, network: Any, inputs: Sequence[Any]) -> Tensor:
        sources, targets = zip(*inputs, strict=True)
        return -token_log_probs(network, sources, targets).sum()

    def export(self, network: Any, folder: Path) -> None:
        # bart-base brings 4 beams and 3-gram blocking, which no caller of this model asked for.
        tokens = Tokens(self.config.base)
        network.generation_config = GenerationConfig(
            decoder_start_token_id=network.config.decoder_start_token_id,
            bos_token_id=getattr(network.config, "bos_token_id", None),
            forced_bos_token_id=next(iter(tokens.before), None),
            eos_token_id=network.config.eos_token_id,
            pad_token_id=tokens.pad,
        )
        pretrained.save(network, self.config.base, folder)
