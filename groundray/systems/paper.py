"""The published method, as it stands."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from groundray.config import BaseConfig, NetworkConfig, SystemConfig
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import grounding_fields
from groundray.dialogue import Turn
from groundray.networks import pretrained
from groundray.pipeline import ReplyWriter
from groundray.retrieval.objectives import PersonaObjective
from groundray.retrieval.pairwise import BestPair, PairwiseSelector
from groundray.systems.base import Derive, Step, System, Train, require_passages

_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L12-v2"


class PersonaScorerConfig(NetworkConfig):
    threshold: float = Field(0.5, ge=0, le=1)


class PaperConfig(SystemConfig):
    checks: bool = False
    knowledge: BaseConfig = BaseConfig(base=_CROSS_ENCODER)
    persona: PersonaScorerConfig = PersonaScorerConfig(
        base=_CROSS_ENCODER, epochs=2, batch_size=32, learning_rate=2e-5, warmup=0.1
    )
    generator: NetworkConfig = NetworkConfig(
        base="facebook/bart-base", epochs=30, batch_size=2, learning_rate=6.25e-5
    )


class Paper(System[PaperConfig]):
    name = "paper"
    defaults = PaperConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        require_passages(self.name, train)
        persona, generator = self.config.persona, self.config.generator
        base = self.config.knowledge.base
        copy_untuned = partial(pretrained.copy, pretrained.load_cross_encoder, base)
        return [
            Derive("knowledge", copy_untuned),
            Train("persona", PersonaObjective(persona), persona, train, valid),
            Train(
                "generator", ReplyObjective(generator, grounding_fields), generator, train, valid
            ),
        ]

    def selector(self) -> PairwiseSelector:
        return PairwiseSelector(
            self.scorer("knowledge"), self.scorer("persona"), self.config.persona.threshold
        )

    def persona_threshold(self) -> float:
        return self.config.persona.threshold

    def scorer(self, name: str) -> BestPair:
        config: BaseConfig = getattr(self.config, name)
        source = self.part(name) if self.folder else config.base
        return BestPair(source, config.max_tokens, self.hardware())

    def writer(self) -> ReplyWriter:
        return self.seq2seq_writer(grounding_fields, self.config.generator.max_tokens)
