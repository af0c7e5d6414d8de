"""One turn's search: its live and finished hypotheses, and the rules on what may come next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from groundray.config import DecodingConfig


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without the start tokens; with the end token, once it is reached
    log_prob: float
    parent: int = 0  # its row in the turn's previous step
    samples: int = 1  # when sampling, how many have taken this path

    def score(self, alpha: float) -> float:
        """The length penalty of Wu et al. (2016), which is not transformers' `length_penalty`."""
        return float(self.log_prob / ((5 + len(self.tokens)) / 6) ** alpha)


@dataclass
class Search:
    ticket: int
    source: Sequence[int]
    settings: DecodingConfig
    finished: list[Hypothesis] = field(default_factory=list)
    done: bool = False

    def __post_init__(self) -> None:
        self.live = [Hypothesis((), 0.0, samples=self.settings.width)]
        # Seeded by the turn's own input, so that its batch cannot change what it samples.
        self.random = Random(f"{self.settings.seed} {list(self.source)}")

    def best_first(self) -> list[Hypothesis]:
        ranked = sorted(self.finished, key=lambda found: -found.score(self.settings.alpha))
        return ranked[: self.settings.width]


def banned_tokens(tokens: tuple[int, ...], settings: DecodingConfig, end_token: int) -> list[int]:
    banned = [end_token] if len(tokens) + 1 < settings.min_length else []
    if size := settings.no_repeat_ngram_size:
        opening = tokens[len(tokens) - size + 1 :]
        banned += [
            tokens[start + size - 1]
            for start in range(len(tokens) - size + 1)
            if tokens[start : start + size - 1] == opening
        ]
    return banned
