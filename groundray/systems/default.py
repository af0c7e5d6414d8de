"""The system that `train` builds unless told otherwise."""

import json
import math
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from pydantic import Field

from groundray.config import BaseConfig, DecodingConfig, NetworkConfig, SystemConfig
from groundray.decoding.history import VIEWS
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import Field as PromptField
from groundray.decoding.prompts import grounding_fields
from groundray.dialogue import Grounding, Turn
from groundray.english.words import all_stems, stems
from groundray.networks import pretrained
from groundray.networks.freezing import freeze_feed_forward, freeze_lowest
from groundray.pipeline import ReplyWriter
from groundray.reranking.calibration import fit_familiar_threshold
from groundray.reranking.reading import THRESHOLD
from groundray.retrieval.contextual import ContextualSelector
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import WindowRanker
from groundray.retrieval.domain import ByDomain, Domain
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.fitting import fit_selector
from groundray.retrieval.general import PERSONA_THRESHOLD, GeneralSelector
from groundray.retrieval.objectives import PassageObjective
from groundray.retrieval.scorers import Scorers
from groundray.settings import Settings
from groundray.systems.base import Derive, Step, System, Train, require_passages
from groundray.systems.pretrained import EMBEDDER, RANKER

_SCORERS, _DOMAIN, _THRESHOLD = "scorers.json", "domain.safetensors", "threshold.json"
_LEAST_LIKENESS = 0.03
_MARGIN = 2.5  # on training turns, the cross-encoder hardly ever makes up more


class KnowledgeConfig(NetworkConfig):
    negatives: int = Field(3, ge=1)
    frozen_layers: float = Field(0.7, ge=0, lt=1)


class PersonaConfig(Settings):
    threshold: float | None = Field(None, ge=0, le=1)  # None: the one that training fitted


class GeneratorConfig(NetworkConfig):
    """Trained on the selector's kinds of mistake: a persona that is missed, or one too many."""

    persona_drop: float = Field(0.3, ge=0, le=1)
    persona_add: float = Field(0.3, ge=0, le=1)
    history: Literal["outline", "starts"] = "outline"
    # Adam would push every word that the replies lack the same way, the names to be copied too.
    frozen_words: bool = True
    frozen_layers: float = Field(0.5, ge=0, le=1)  # of the encoder's
    frozen_feed_forward: bool = True


class DefaultConfig(SystemConfig):
    knowledge: KnowledgeConfig = KnowledgeConfig(
        base=RANKER.base,
        epochs=1,
        batch_size=4,
        learning_rate=1e-4,
        warmup=0.05,
        dropout=False,
    )
    embedder: BaseConfig = EMBEDDER
    general: BaseConfig = RANKER
    strangeness_limit: float = Field(0.88, ge=0, le=1)
    persona: PersonaConfig = PersonaConfig()
    generator: GeneratorConfig = GeneratorConfig(
        base="facebook/bart-base", epochs=3, batch_size=8, learning_rate=1.5e-4, warmup=0.04
    )
    decoding: DecodingConfig = DecodingConfig(
        strategy="consensus",
        beam_size=4,
        max_length=112,
        samples=48,
        temperature=0.85,
        top_k=20,
        top_p=1,
        splice_tokens=3,
    )


def _fields(config: GeneratorConfig, turn: Turn, grounding: Grounding) -> list[PromptField]:
    return [*grounding_fields(turn, grounding), *VIEWS[config.history](Conversation(turn).replies)]


def _freeze(config: GeneratorConfig, network: Any) -> None:
    freeze_lowest(network.get_encoder(), config.frozen_layers)
    if config.frozen_feed_forward:
        freeze_feed_forward(network)
    network.get_input_embeddings().requires_grad_(not config.frozen_words)


def noisy_grounding(config: GeneratorConfig, seed: int, turn: Turn) -> Grounding:
    chance = random.Random(f"{seed} {turn.id} {turn.question}")
    labelled = turn.persona_indices or []
    personas = [index for index in labelled if chance.random() >= config.persona_drop]
    # The selector is misled by personas that share words which this turn is the first to bring.
    passages = (passage.text for passage in Grounding.labelled(turn).knowledge)
    new = all_stems([turn.question, *passages]) - all_stems(Conversation(turn).history)
    for index, words in enumerate(map(stems, turn.persona)):
        likeness = max(_LEAST_LIKENESS, len(words & new) / max(len(words), 1))
        if index not in labelled and chance.random() < config.persona_add * likeness:
            personas.insert(chance.randint(0, len(personas)), index)
    return Grounding.given(turn, turn.knowledge_index, personas)


class Default(System[DefaultConfig]):
    name = "default"
    defaults = DefaultConfig()
    implied = MappingProxyType(
        {
            "generator.history": "starts",
            "generator.frozen_words": False,
            "generator.frozen_layers": 0.0,
            "generator.frozen_feed_forward": False,
            "knowledge.frozen_layers": 0.0,
        }
    )

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        require_passages(self.name, train)
        knowledge, generator = self.config.knowledge, self.config.generator
        seed = self.config.training.seed
        ranking = PassageObjective(knowledge, knowledge.negatives, seed, knowledge.frozen_layers)
        noisy = partial(noisy_grounding, generator, seed)
        fields, freeze = partial(_fields, generator), partial(_freeze, generator)
        writing = ReplyObjective(generator, fields, noisy, reply_prefix=" ", freeze=freeze)
        embedder, general = self.config.embedder.base, self.config.general.base
        calibration = [Derive("calibration", partial(self._calibrate, valid, train))]
        return [
            Derive("embedder", partial(pretrained.copy, pretrained.load_encoder, embedder)),
            Derive("general", partial(pretrained.copy, pretrained.load_cross_encoder, general)),
            Derive("selector", partial(self._fit_selector, train)),
            Train("knowledge", ranking, knowledge, train, valid),
            Train("generator", writing, generator, train, valid),
            *(calibration if self.config.checks else []),
        ]

    def _fit_selector(self, turns: Sequence[Turn], folder: Path) -> None:
        scorers, domain = fit_selector(turns, self._embedder(), self.config.training.seed)
        (folder / _SCORERS).write_text(scorers.model_dump_json(), encoding="utf-8")
        domain.save(folder / _DOMAIN)

    def _calibrate(self, valid: Sequence[Turn], train: Sequence[Turn], folder: Path) -> None:
        chance = random.Random(self.config.training.seed)
        turns = (t[i] for t in (valid, train) for i in chance.sample(range(len(t)), len(t)))
        threshold = fit_familiar_threshold(self.checked(self.selector()), turns)
        (folder / _THRESHOLD).write_text(json.dumps(threshold), encoding="utf-8")

    def familiar_threshold(self) -> float:
        path = self.part("calibration") / _THRESHOLD
        return float(json.loads(path.read_bytes())) if path.exists() else THRESHOLD

    def _embedder(self) -> Embedder:
        return Embedder(self.part("embedder"), self.config.embedder.max_tokens, self.hardware())

    def _scorers(self) -> Scorers:
        return Scorers.model_validate_json((self.part("selector") / _SCORERS).read_bytes())

    def persona_threshold(self) -> float:
        given = self.config.persona.threshold
        return self._scorers().threshold if given is None else given

    def selector(self) -> ByDomain:
        config, hardware, embedder = self.config, self.hardware(), self._embedder()
        tuned = WindowRanker(self.part("knowledge"), config.knowledge.max_tokens, hardware)
        untuned = WindowRanker(self.part("general"), config.general.max_tokens, hardware)
        given, margin = config.persona.threshold, math.inf if config.exact else _MARGIN
        scorers = self._scorers()
        threshold = scorers.threshold if given is None else given
        return ByDomain(
            ContextualSelector(tuned, embedder, scorers, threshold, margin),
            GeneralSelector(untuned, embedder, PERSONA_THRESHOLD if given is None else given),
            embedder,
            Domain.load(self.part("selector") / _DOMAIN),
            config.strangeness_limit,
        )

    def writer(self) -> ReplyWriter:
        generator = self.config.generator
        return self.seq2seq_writer(partial(_fields, generator), generator.max_tokens, " ")
