"""One search: its live and finished hypotheses, and the rules on what may come next."""

from array import array
from collections.abc import Iterable
from hashlib import blake2b
from itertools import takewhile
from typing import NamedTuple

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Options
from groundray.decoding.prompts import Prompt


def penalised(log_prob: float, length: int, alpha: float) -> float:
    """The length penalty of Wu et al. (2016), which is not transformers' `length_penalty`."""
    return float(log_prob / ((5 + length) / 6) ** alpha)


def shared_start(replies: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    columns = zip(*replies, strict=False)
    return tuple(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))


class Node(NamedTuple):
    """A scored row."""

    place: int  # in the adapter's cache
    options: Options


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without the start tokens; with the end token, once it is reached
    log_prob: float
    path: tuple[int, ...] = ()  # the places of the rows that led to it
    samples: int = 1  # when sampling, how many have taken this path

    def score(self, alpha: float) -> float:
        return penalised(self.log_prob, len(self.tokens), alpha)


class Search:
    """`alpha` plays no part until the end, so one search serves every value of it."""

    def __init__(self, prompt: Prompt, settings: DecodingConfig, end_token: int) -> None:
        self.settings, self.end_token = settings, end_token
        self.live = [Hypothesis((), 0.0, samples=settings.width)]
        self.finished: list[Hypothesis] = []
        self._seed = array("q", [settings.seed % 2**63, *prompt.ids]).tobytes()
        self._blocked: dict[tuple[int, ...], set[int]] = {}  # what may not follow, by opening
        size = settings.no_repeat_ngram_size
        for text in prompt.blocked if size else ():
            for end in range(size - 1, len(text)):
                self._blocked.setdefault(tuple(text[end - size + 1 : end]), set()).add(text[end])
        self._most_blocked = max(map(len, self._blocked.values()), default=0)

    def chance(self, tokens: tuple[int, ...]) -> float:
        """A number from 0 to 1, fixed by the seed, the source and the reply so far.

        So neither the batch nor what another sample drew can change a draw.
        """
        digest = blake2b(self._seed + array("q", tokens).tobytes(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def options_needed(self) -> int:
        """Of a row's best tokens. 0 stands for all."""
        settings = self.settings
        wanted = settings.top_k if settings.strategy == "sample" else settings.width + 1
        may_be_banned = 1 + bool(settings.no_repeat_ngram_size) * len(self.live[0].tokens)
        return wanted and wanted + may_be_banned + self._most_blocked

    def allowed(self, tokens: tuple[int, ...], options: Options) -> Options:
        banned = {self.end_token} if len(tokens) + 1 < self.settings.min_length else set()
        if size := self.settings.no_repeat_ngram_size:
            opening = tokens[len(tokens) - size + 1 :]
            banned |= self._blocked.get(opening, set()) | {
                tokens[start + size - 1]
                for start in range(len(tokens) - size + 1)
                if tokens[start : start + size - 1] == opening
            }
        if not banned or banned.isdisjoint(options[1]):
            return options
        kept = [place for place, token in enumerate(options[1]) if token not in banned]
        return [options[0][place] for place in kept], [options[1][place] for place in kept]

    def best_first(self, alpha: float) -> list[Hypothesis]:
        return sorted(self.finished, key=lambda found: -found.score(alpha))[: self.settings.width]
