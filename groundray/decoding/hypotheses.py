"""Hypotheses. The live ones of all searches lie in one table, so that a step costs few calls."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from groundray.decoding.scores import Floats, Ints

FACTS = np.dtype(
    [
        ("turn", "i8"),  # turns and searches are numbered as they start
        ("search", "i8"),
        ("group", "i8"),  # searches that choose by the same rule
        ("seed", "u8"),
        ("wanted", "i8"),  # of a row's best tokens
        ("keeps", "i8"),  # whether its rows may serve later steps
        ("samples", "i8"),  # when sampling, how many have taken this path
        # These four count the start tokens too.
        ("given", "i8"),  # tokens that are fixed beforehand
        ("shortest", "i8"),
        ("longest", "i8"),
        ("length", "i8"),
        ("digest", "u8"),  # of the tokens so far
        ("log_prob", "f8"),
        ("floor", "f8"),  # the log-probability under which it is of no use
    ]
)
Facts = NDArray[np.void]
Digests = NDArray[np.uint64]
NO_PLACE = -1


def penalised(log_prob: float, length: int, alpha: float) -> float:
    """The length penalty of Wu et al. (2016), which is not transformers' `length_penalty`."""
    return float(log_prob / ((5 + length) / 6) ** alpha)


def shared_start(replies: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    columns = zip(*replies, strict=False)
    return tuple(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))


def scrambled(values: Digests) -> Digests:
    """One round of SplitMix64."""
    values = values * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    values ^= values >> np.uint64(32)
    return values


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]  # without the start tokens; with the end token, once it is reached
    log_prob: float

    def score(self, alpha: float) -> float:
        return penalised(self.log_prob, len(self.tokens), alpha)


class Choice(NamedTuple):
    """The options that some hypotheses take, in the order of their searches."""

    parents: Ints
    columns: Ints
    samples: Ints


class Branches(NamedTuple):
    parents: Ints
    tokens: Ints
    gains: Floats
    samples: Ints
    ended: NDArray[np.bool_]


@dataclass(frozen=True)
class Frontier:
    """In the order of their searches."""

    facts: Facts
    tokens: Ints  # [hypotheses, longest]
    paths: Ints  # the place of the row that scored what follows each token

    @classmethod
    def blank(cls, facts: Facts) -> Self:
        shape = len(facts), facts["longest"].max(initial=0)
        return cls(facts, np.zeros(shape, np.int32), np.full(shape, NO_PLACE, np.int32))

    def __len__(self) -> int:
        return len(self.facts)

    def take(self, positions: Ints) -> "Frontier":
        tokens, paths = self.tokens.take(positions, 0), self.paths.take(positions, 0)
        return Frontier(self.facts.take(positions), tokens, paths)

    def joined(self, later: "Frontier") -> "Frontier":
        both = Frontier.blank(np.concatenate([self.facts, later.facts]))
        for rows, part in ((slice(len(self)), self), (slice(len(self), None), later)):
            own = slice(min(both.tokens.shape[1], part.tokens.shape[1]))
            both.tokens[rows, own], both.paths[rows, own] = part.tokens[:, own], part.paths[:, own]
        return both

    def extended(self, branches: Branches, places: Ints) -> "Frontier":
        """`places` holds the row of each of these hypotheses."""
        longer = self.take(branches.parents)
        facts, rows = longer.facts, np.arange(len(longer))
        lengths = facts["length"]
        longer.paths[rows, lengths - 1] = places[branches.parents]
        longer.tokens[rows, lengths] = branches.tokens
        lengths += 1
        facts["log_prob"] += branches.gains
        facts["samples"] = branches.samples
        facts["digest"] = scrambled(facts["digest"] ^ branches.tokens.astype(np.uint64))
        return longer

    def replies(self, positions: Ints, start: int) -> list[tuple[int, ...]]:
        lengths = self.facts["length"][positions]
        rows = self.tokens[positions, start : lengths.max(initial=0)].tolist()
        return [tuple(row[:n]) for row, n in zip(rows, (lengths - start).tolist(), strict=True)]
