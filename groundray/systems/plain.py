"""What the survey's systems share: an untuned selector, no checks, and small classifiers."""

from functools import partial

from groundray.config import BaseConfig, NetworkConfig, SystemConfig
from groundray.networks import pretrained
from groundray.networks.classifier import Classifier
from groundray.retrieval.cross_encoder import WindowRanker
from groundray.retrieval.plain import PlainSelector
from groundray.stages import Retriever
from groundray.systems.base import Derive, Step, System
from groundray.systems.pretrained import EMBEDDER, RANKER

SMALL_ENCODER = NetworkConfig(
    base=EMBEDDER.base,
    max_tokens=128,
    epochs=1,
    batch_size=32,
    learning_rate=1e-4,
    warmup=0.1,
    dropout=False,
)


class PlainConfig(SystemConfig):
    checks: bool = False
    general: BaseConfig = RANKER


class Plain[Config: PlainConfig](System[Config]):
    def selector_step(self) -> Step:
        copy = partial(pretrained.copy, pretrained.load_cross_encoder, self.config.general.base)
        return Derive("general", copy)

    def selector(self) -> Retriever:
        tokens = self.config.general.max_tokens
        return PlainSelector(WindowRanker(self.part("general"), tokens, self.hardware()))

    def classifier(self, name: str, config: BaseConfig) -> Classifier:
        return Classifier(self.part(name), config.max_tokens, self.hardware())
