"""What the systems that choose a reply from a pool have in common."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from groundray.config import BaseConfig, DecodingConfig, SystemConfig
from groundray.data.reading import read_replies
from groundray.data.sessions import Session, sessions
from groundray.dialogue import Turn
from groundray.locations import location
from groundray.matching.encoder import Encoder
from groundray.matching.pool import Pool
from groundray.networks import pretrained
from groundray.retrieval.cross_encoder import WindowRanker
from groundray.retrieval.plain import PlainSelector
from groundray.systems.base import Derive, Step, System
from groundray.systems.pretrained import RANKER


class PooledConfig(SystemConfig):
    checks: bool = False
    pool: str | None = None  # a file of replies, in place of the training data's or the model's
    general: BaseConfig = RANKER
    decoding: DecodingConfig = DecodingConfig(beam_size=20, min_length=1, max_length=1024)


Config = TypeVar("Config", bound=PooledConfig)


class Pooled(System[Config]):
    ranks = True

    def selector_step(self) -> Step:
        copy = partial(pretrained.copy, pretrained.load_cross_encoder, self.config.general.base)
        return Derive("general", copy)

    def selector(self) -> PlainSelector:
        tokens = self.config.general.max_tokens
        return PlainSelector(WindowRanker(self.part("general"), tokens, self.hardware()))

    def pool_step(self, name: str, turns: Sequence[Turn], encoder: Callable[[], Encoder]) -> Step:
        given = self._given()

        def write(folder: Path) -> None:
            Pool.encode(map(self.kept, given or self.sessions(turns)), encoder()).save(folder)

        return Derive(name, write)

    def sessions(self, turns: Sequence[Turn]) -> Iterable[Session]:
        return (session for *_, session in sessions(turns))

    def kept(self, session: Session) -> Session:
        """Users' words are stored only by a system that reads them."""
        return Session(session.reply)

    def pool(self, name: str, encoder: Encoder) -> Pool:
        given = self._given()
        pool = Pool.encode(given, encoder) if given else Pool.load(self.part(name))
        return pool.on(self.hardware())

    def _given(self) -> list[Session]:
        return read_replies(location(self.config.pool)) if self.config.pool else []

    def stored_config(self) -> Config:
        return self.config.override({"pool": None})  # the model holds those replies itself

    def prepare(self, replies: bool = True) -> None:
        super().prepare(replies)
        self._given()
