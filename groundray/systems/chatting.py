"""What the systems that write open-domain replies have in common."""

from collections.abc import Sequence

from groundray.config import NetworkConfig, WriterConfig
from groundray.data.reading import read_turns
from groundray.dialogue import Turn
from groundray.locations import location
from groundray.matching.in_batch import Target
from groundray.networks.classifier import LabelObjective
from groundray.systems.base import Train
from groundray.systems.encoders import PolyConfig, PolyEncoder
from groundray.systems.plain import Plain, PlainConfig

BART = WriterConfig(
    base="facebook/bart-base",
    max_tokens=256,
    epochs=1,
    batch_size=16,
    learning_rate=1e-4,
    warmup=0.05,
    dropout=False,
)
GPT2 = BART.override({"base": "openai-community/gpt2"})


class ChatConfig(PlainConfig):
    generator: WriterConfig = BART


class Chatting[Config: ChatConfig](Plain[Config]):
    chats = True

    def poly_encoder(self, matcher: NetworkConfig, target: Target = "reply") -> PolyEncoder:
        """Its parts lie in this model's folder."""
        shared = self.config.model_dump(include={"device", "exact"})
        return PolyEncoder(PolyConfig(matcher=matcher, target=target, **shared), self.folder)


def label_step(
    name: str, objective: LabelObjective, train: Sequence[Turn], valid: Sequence[Turn]
) -> Train:
    return Train(name, objective, objective.config, train, valid)


def other_data(
    path: str | None, train: Sequence[Turn], valid: Sequence[Turn]
) -> tuple[Sequence[Turn], Sequence[Turn]]:
    """What a classifier learns from: the file that a setting names, or the training data."""
    return (read_turns(location(path), "train"), []) if path else (train, valid)
