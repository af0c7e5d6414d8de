"""A turn's searches: what they ask for, what they ban, and what they have found."""

from array import array
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import FACTS, Frontier, Hypothesis, penalised
from groundray.decoding.places import KEPT_OPTIONS
from groundray.decoding.prompts import Prompt

Found = list[list[Hypothesis]]  # for each of a turn's settings, its replies, best first

_OWN = {"seed", "min_length", "max_length"}  # searches that differ only in these choose together


class Search:
    """`alpha` plays no part until the end, so one search serves every value of it."""

    def __init__(self, prompt: Prompt, settings: DecodingConfig) -> None:
        self.settings, self.width = settings, settings.width
        self.finished: list[Hypothesis] = []
        self.alphas: set[float] = set()  # if only the best reply under each of these is wanted
        self._blocked: dict[tuple[int, ...], set[int]] = {}  # what may not follow, by opening
        size = settings.no_repeat_ngram_size
        for text in prompt.blocked if size else ():
            for end in range(size - 1, len(text)):
                self._blocked.setdefault(tuple(text[end - size + 1 : end]), set()).add(text[end])
        self.is_unbounded = settings.strategy == "sample" and not settings.top_k
        taken = settings.top_k if settings.strategy == "sample" else self.width + 1
        # Besides those, the end token may be banned, and what the prompt blocks.
        self.wanted = taken + 1 + max(map(len, self._blocked.values()), default=0)

    def repeats(self, tokens: tuple[int, ...]) -> set[int]:
        """The tokens that would repeat an n-gram."""
        size = self.settings.no_repeat_ngram_size
        opening = tokens[len(tokens) - size + 1 :]
        return self._blocked.get(opening, set()) | {
            tokens[start + size - 1]
            for start in range(len(tokens) - size + 1)
            if tokens[start : start + size - 1] == opening
        }

    def floor(self) -> float:
        """Under this log-probability, not even the longest reply could beat a finished one."""
        longest = self.settings.max_length
        floors = (
            max(one.score(alpha) for one in self.finished) / penalised(1, longest, alpha)
            for alpha in self.alphas
        )
        return min(floors, default=-np.inf)

    def best_first(self, alpha: float) -> list[Hypothesis]:
        return sorted(self.finished, key=lambda found: -found.score(alpha))[: self.width]


class Request:
    """Its searches share the encoded source, and the rows that they have in common."""

    def __init__(self, prompt: Prompt, settings: Sequence[DecodingConfig]) -> None:
        self.prompt = prompt
        known: dict[DecodingConfig, Search] = {}
        self._asked = [
            (
                one.alpha,
                [known.setdefault(part, Search(prompt, part)) for part in one.searches()],
            )
            for one in settings
        ]
        for alpha, searches in self._asked if prompt.best_only else ():
            for search in searches:
                search.alphas.add(alpha)
        self.searches = list(known.values())
        self.width = max(search.width for search in self.searches)
        # Blocking bans other tokens for each hypothesis, so it needs more than a kept row offers.
        self.keeps = not prompt.forced and not any(
            one.settings.no_repeat_ngram_size or one.is_unbounded or one.wanted > KEPT_OPTIONS
            for one in self.searches
        )

    def found(self) -> Found:
        return [
            [one for search in searches for one in search.best_first(alpha)]
            for alpha, searches in self._asked
        ]


def first_hypotheses(
    turns: dict[int, Request], numbers: Sequence[int], start: list[int]
) -> Frontier:
    """One for each search of these turns. `numbers` are the searches'."""
    searches = [(turn, one, search) for turn, one in turns.items() for search in one.searches]
    rows = []
    for number, (turn, request, search) in zip(numbers, searches, strict=True):
        settings, prompt = search.settings, request.prompt
        # With no top-k, a row has thousands of options, so such a search chooses alone.
        rule = settings.model_dump_json(exclude=_OWN) + str(search.is_unbounded * number)
        seed = _seed(settings, prompt) if settings.strategy == "sample" else 0
        given = min(len(prompt.forced), settings.max_length)
        lengths = (len(start) + n for n in (given, settings.min_length, settings.max_length))
        own = hash(rule), seed, min(search.wanted, 2**31), request.keeps, search.width
        rows.append((turn, number, *own, *lengths, 1, 0, 0.0, -np.inf))
    live = Frontier.blank(np.array(rows, FACTS))
    live.tokens[:, : len(start)] = start
    for row, (_, request, search) in zip(live.tokens, searches, strict=True):
        if forced := request.prompt.forced[: search.settings.max_length]:
            row[len(start) : len(start) + len(forced)] = forced
    return live


def _seed(settings: DecodingConfig, prompt: Prompt) -> int:
    source = array("q", [settings.seed % 2**63, *prompt.ids]).tobytes()
    return int.from_bytes(blake2b(source, digest_size=8).digest())
