"""What the systems that choose a reply from a pool have in common."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from groundray.config import DecodingConfig
from groundray.data.reading import read_replies
from groundray.data.sessions import Session, sessions
from groundray.dialogue import Turn
from groundray.locations import location
from groundray.matching.chooser import Chooser
from groundray.matching.encoder import Encoder
from groundray.matching.matcher import Matching
from groundray.matching.pool import Pool
from groundray.systems.base import Derive, Step
from groundray.systems.plain import Plain, PlainConfig


class PooledConfig(PlainConfig):
    pool: str | None = None  # a file of replies, in place of the training data's or the model's
    decoding: DecodingConfig = DecodingConfig(beam_size=20, min_length=1, max_length=1024)


class Pooled[Config: PooledConfig](Plain[Config]):
    ranks = True

    def chooser(self, matcher: Matching) -> Chooser:
        return Chooser(matcher, self.cascade(), self.config.replies)

    def pool_step(self, name: str, turns: Sequence[Turn], encoder: Callable[[], Encoder]) -> Step:
        given = self._given

        def write(folder: Path) -> None:
            Pool.encode(map(self.kept, given or self.sessions(turns)), encoder()).save(folder)

        return Derive(name, write)

    def sessions(self, turns: Sequence[Turn]) -> Iterable[Session]:
        return (session for *_, session in sessions(turns))

    def kept(self, session: Session) -> Session:
        """Users' words are stored only by a system that reads them."""
        return Session(session.reply)

    def pool(self, name: str, encoder: Encoder) -> Pool:
        given = self._given
        pool = Pool.encode(given, encoder) if given else Pool.load(self.part(name))
        return pool.on(self.hardware())

    @cached_property
    def _given(self) -> list[Session]:
        return read_replies(location(self.config.pool)) if self.config.pool else []

    def stored_config(self) -> Config:
        return self.config.override({"pool": None})  # the model holds those replies itself

    def prepare(self, replies: bool = True) -> None:
        super().prepare(replies)
        _ = self._given
