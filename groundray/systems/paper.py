"""The published method, as it stands."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from groundray.config import BaseConfig, NetworkConfig, SystemConfig
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import grounding_fields
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.networks import pretrained
from groundray.pipeline import ReplyWriter
from groundray.retrieval.objectives import PersonaObjective
from groundray.retrieval.pairwise import BestPair, PairwiseSelector
from groundray.systems.base import Derive, Step, System, Train

_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L12-v2"


class PersonaScorerConfig(NetworkConfig):
    threshold: float = Field(0.5, ge=0, le=1)


class PaperConfig(SystemConfig):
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
        for turn in train:
            labels = {
                "reply": bool(turn.reply),
                "knowledge_index": "knowledge_index" in turn.model_fields_set or not turn.knowledge,
                "persona_indices": turn.persona_indices is not None or not turn.persona,
            }
            if missing := [label for label, present in labels.items() if not present]:
                raise GroundrayError(
                    f"{turn.name} has no {' or '.join(missing)}, which `paper` trains on"
                )
        persona, generator = self.config.persona, self.config.generator
        return [
            Derive("knowledge", self._copy_untuned),
            Train("persona", PersonaObjective(persona), persona, train, valid),
            Train(
                "generator", ReplyObjective(generator, grounding_fields), generator, train, valid
            ),
        ]

    def _copy_untuned(self, folder: Path) -> None:
        base = self.config.knowledge.base
        pretrained.save(pretrained.load_cross_encoder(base), base, folder)

    def retriever(self) -> PairwiseSelector:
        return PairwiseSelector(
            self.scorer("knowledge"), self.scorer("persona"), self.config.persona.threshold
        )

    def scorer(self, name: str) -> BestPair:
        config: BaseConfig = getattr(self.config, name)
        source = self.part(name) if self.folder else config.base
        return BestPair(source, config.max_tokens, self.hardware())

    def generator(self) -> ReplyWriter:
        limit = self.config.generator.max_tokens
        return ReplyWriter(
            Seq2Seq(self.part("generator"), grounding_fields, limit, self.hardware())
        )
