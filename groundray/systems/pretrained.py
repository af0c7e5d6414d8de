"""The system for a team's first day: documents, and nothing to train on."""

from collections.abc import Sequence

from pydantic import Field

from groundray.config import BaseConfig, SystemConfig
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.pipeline import Quoter
from groundray.retrieval.cross_encoder import WindowRanker
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.general import PERSONA_THRESHOLD, GeneralSelector
from groundray.retrieval.index.layout import DEFAULT_ENCODER
from groundray.settings import Settings
from groundray.systems.base import Step, System

RANKER = BaseConfig(base="cross-encoder/ms-marco-MiniLM-L6-v2")
EMBEDDER = BaseConfig(base=DEFAULT_ENCODER, max_tokens=128)


class PersonaConfig(Settings):
    threshold: float = Field(PERSONA_THRESHOLD, ge=0, le=1)


class PretrainedConfig(SystemConfig):
    general: BaseConfig = RANKER
    embedder: BaseConfig = EMBEDDER
    persona: PersonaConfig = PersonaConfig()


class Pretrained(System[PretrainedConfig]):
    name = "pretrained"
    defaults = PretrainedConfig()
    needs_training = False

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        raise GroundrayError("pretrained needs no training: run `groundray serve pretrained`")

    def selector(self) -> GeneralSelector:
        general, embedder, hardware = self.config.general, self.config.embedder, self.hardware()
        return GeneralSelector(
            WindowRanker(general.base, general.max_tokens, hardware),
            Embedder(embedder.base, embedder.max_tokens, hardware),
            self.persona_threshold(),
        )

    def persona_threshold(self) -> float:
        return self.config.persona.threshold

    def writer(self) -> Quoter:
        return Quoter(self.config.replies)
