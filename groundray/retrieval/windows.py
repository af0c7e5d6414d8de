"""Long passages are judged by their best few sentences."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundray.dialogue import Passage, Turn
from groundray.english.words import sentences

# About the longest passage in FoCus, whose labels the selector was designed on.
_WINDOW_CHARACTERS = 520
_RANKED = 4


class Window(NamedTuple):
    position: int  # of its passage in the turn
    text: str
    content: str  # with the passage's title


def turn_windows(turn: Turn) -> list[Window]:
    return [
        Window(position, run, passage.titled(run))
        for position, passage in enumerate(turn.knowledge)
        for run in _runs(passage)
    ]


def windows(passage: Passage) -> list[str]:
    return list(map(passage.titled, _runs(passage)))


class Ranking(NamedTuple):
    scores: dict[int, float]  # of the few best passages, best first
    excerpts: dict[int, str]
    best: Window | None


def rank(turn: Turn, parts: Sequence[Window], shares: NDArray[np.float64]) -> Ranking:
    """A passage's probability is that of all its windows."""
    if not parts:
        return Ranking({}, {}, None)
    totals = np.bincount([part.position for part in parts], shares)
    best = {parts[i].position: parts[i] for i in np.argsort(-shares, kind="stable")[::-1]}
    order = sorted(best, key=lambda position: (-totals[position], position))[:_RANKED]
    return Ranking(
        {position: min(1.0, float(totals[position])) for position in order},
        {p: best[p].text for p in order if best[p].text != turn.knowledge[p].text},
        best[order[0]],
    )


def _runs(passage: Passage) -> list[str]:
    """Runs of whole sentences."""
    if len(passage.text) <= _WINDOW_CHARACTERS:
        return [passage.text]
    runs = [""]
    for sentence in sentences(passage.text):
        for piece in textwrap.wrap(sentence, _WINDOW_CHARACTERS):
            if len(runs[-1]) + len(piece) > _WINDOW_CHARACTERS:
                runs.append("")
            runs[-1] = f"{runs[-1]} {piece}".lstrip()
    return runs
