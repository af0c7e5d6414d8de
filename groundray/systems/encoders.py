"""The bi-encoder and the poly-encoder."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from groundray.config import NetworkConfig
from groundray.data.sessions import Session
from groundray.dialogue import Turn
from groundray.matching.chooser import Chooser
from groundray.matching.encoder import Encoder
from groundray.matching.in_batch import InBatchObjective, Target, answer
from groundray.matching.matcher import Matcher
from groundray.networks.dual import Codes
from groundray.systems.base import Step, Train
from groundray.systems.plain import SMALL_ENCODER
from groundray.systems.pooled import Pooled, PooledConfig


class BiConfig(PooledConfig):
    target: Target = "reply"
    matcher: NetworkConfig = SMALL_ENCODER

    def context_codes(self) -> Codes:
        return Codes()


class PolyConfig(BiConfig):
    codes: Literal["learnt", "first", "last", "last-and-first"] = "learnt"
    code_count: int = Field(16, ge=1, le=512)

    def context_codes(self) -> Codes:
        return Codes(self.codes, self.code_count)


class Dual[Config: BiConfig](Pooled[Config]):
    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        return [self.selector_step(), *self.matcher_steps("", train, valid, train)]

    def matcher_steps(
        self, prefix: str, train: Sequence[Turn], valid: Sequence[Turn], pooled: Sequence[Turn]
    ) -> list[Step]:
        pool = self.pool_step(f"{prefix}pool", pooled, lambda: self.encoder(prefix))
        return [self.matcher_step(prefix, train, valid), pool]

    def matcher_step(self, prefix: str, train: Sequence[Turn], valid: Sequence[Turn]) -> Step:
        config = self.config
        objective = InBatchObjective(config.matcher, config.context_codes(), config.target)
        return Train(f"{prefix}matcher", objective, config.matcher, train, valid)

    def sessions(self, turns: Sequence[Turn]) -> Iterable[Session]:
        return (Session(text) for turn in turns if (text := answer(turn, self.config.target)))

    def encoder(self, prefix: str = "") -> Encoder:
        codes, tokens = self.config.context_codes(), self.config.matcher.max_tokens
        return Encoder(self.part(f"{prefix}matcher"), codes, tokens, self.hardware())

    def matcher(self, prefix: str = "") -> Matcher:
        encoder = self.encoder(prefix)
        return Matcher(encoder, self.pool(f"{prefix}pool", encoder))

    def writer(self) -> Chooser:
        return self.chooser(self.matcher())


class BiEncoder(Dual[BiConfig]):
    name = "bi-encoder"
    defaults = BiConfig()


class PolyEncoder(Dual[PolyConfig]):
    name = "poly-encoder"
    defaults = PolyConfig()
