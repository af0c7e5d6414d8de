"""Systems in which an untuned encoder shortlists the pool, and a slower network decides."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from groundray.config import BaseConfig
from groundray.data.sessions import Session
from groundray.dialogue import Turn
from groundray.matching.by_session import BySession
from groundray.matching.by_speaker import BySpeaker
from groundray.matching.by_words import WordsConfig
from groundray.matching.chooser import Chooser
from groundray.matching.cross import CrossRescoring
from groundray.matching.encoder import Encoder
from groundray.matching.grams import fit_rarity
from groundray.matching.matcher import Matcher
from groundray.matching.rescoring import RescorerConfig, Rescoring, TrainedRescorer
from groundray.networks import pretrained
from groundray.networks.df_qsm import DfQsmShape
from groundray.networks.dual import Codes
from groundray.networks.phmn import PhmnShape
from groundray.systems.base import Derive, Step, Train
from groundray.systems.pooled import Pooled, PooledConfig
from groundray.systems.pretrained import EMBEDDER, RANKER

_BY_WORDS = WordsConfig(
    base=EMBEDDER.base, epochs=1, batch_size=16, learning_rate=1e-3, warmup=0.1, negatives=2
)


class RescoredConfig(PooledConfig):
    embedder: BaseConfig = EMBEDDER
    matcher: RescorerConfig = RescorerConfig(
        base=RANKER.base,
        max_tokens=128,
        epochs=1,
        batch_size=8,
        learning_rate=5e-5,
        warmup=0.1,
        dropout=False,
        negatives=3,
    )


class DfQsmConfig(RescoredConfig):
    matcher: WordsConfig = _BY_WORDS
    shape: DfQsmShape = DfQsmShape()


class PhmnConfig(RescoredConfig):
    matcher: WordsConfig = _BY_WORDS
    shape: PhmnShape = PhmnShape()


class Rescored[Config: RescoredConfig](Pooled[Config]):
    @abstractmethod
    def design(self, train: Sequence[Turn] = ()) -> Rescoring:
        """Without `train`, it can only load a trained network."""

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        embedder = partial(pretrained.copy, pretrained.load_encoder, self.config.embedder.base)
        return [
            self.selector_step(),
            Derive("embedder", embedder),
            Train("matcher", self.design(train), self.config.matcher, train, valid),
            self.pool_step("pool", train, self._embedder),
        ]

    def _embedder(self) -> Encoder:
        tokens = self.config.embedder.max_tokens
        return Encoder(self.part("embedder"), Codes(), tokens, self.hardware())

    def writer(self) -> Chooser:
        encoder = self._embedder()
        rescorer = TrainedRescorer(self.design(), self.part("matcher"), self.hardware())
        return self.chooser(Matcher(encoder, self.pool("pool", encoder), rescorer))


class CrossEncoder(Rescored[RescoredConfig]):
    name = "cross-encoder"
    defaults = RescoredConfig()

    def design(self, train: Sequence[Turn] = ()) -> Rescoring:
        return CrossRescoring(self.config.matcher, self.config.embedder, self.config.training.seed)


class DfQsm(Rescored[DfQsmConfig]):
    name = "df-qsm"
    defaults = DfQsmConfig()

    def design(self, train: Sequence[Turn] = ()) -> Rescoring:
        config = self.config
        rarity = _rarity(config, (turn.utterances for turn in train)) if train else None
        return BySession(
            config.matcher, config.embedder, config.training.seed, rarity, config.shape
        )

    def kept(self, session: Session) -> Session:
        turns = self.config.shape.turns
        return Session(session.reply, session.history[-turns:], session.future[: turns - 1])


class Phmn(Rescored[PhmnConfig]):
    name = "phmn"
    defaults = PhmnConfig()

    def design(self, train: Sequence[Turn] = ()) -> Rescoring:
        config = self.config
        spoken = (turn.speaker_history or turn.utterances for turn in train)
        rarity = _rarity(config, spoken) if train else None
        return BySpeaker(
            config.matcher, config.embedder, config.training.seed, rarity, config.shape
        )


def _rarity(
    config: DfQsmConfig | PhmnConfig, documents: Iterable[list[str]]
) -> NDArray[np.float32]:
    return fit_rarity(config.matcher.base, documents, config.shape.words)
