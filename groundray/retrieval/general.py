"""The selector that needs no training. The question alone chooses the passage.

Its weights are logistic regressions over the turns in training/support/dev.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.special import expit

from groundray.dialogue import Grounding, Turn
from groundray.english.asking import Asking
from groundray.english.questions import is_personal
from groundray.english.words import sentences, stems
from groundray.retrieval.cross_encoder import Query, Scored, WindowRanker
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.scorers import softmax
from groundray.retrieval.windows import Window, rank, turn_windows

PERSONA_THRESHOLD = 0.35
_CONTENDERS = 5  # windows whose sentences are weighed one by one

_GIVES_AGE = re.compile(r"\b(?:am|is|aged?|turned|i.m) \d{1,2}\b|years?.old", re.IGNORECASE)
_SETS_AGES = re.compile(
    r"\b(?:under|over|aged?s?)[ -]\d{1,2}(?![\d:%]|[.,]\d)|\d (?:or|and) (?:over|under|older)"
    r"|\badults?\b",
    re.IGNORECASE,
)


class GeneralSelector:
    def __init__(self, ranker: WindowRanker, embedder: Embedder, threshold: float) -> None:
        self._ranker, self._embedder, self._threshold = ranker, embedder, threshold

    def ground(self, turns: Sequence[Turn], known: Vectors | None = None) -> list[Grounding]:
        askings, parts = list(map(Asking.of, turns)), list(map(turn_windows, turns))
        queries = [
            Query(
                turn, before=f"{asking.earlier} {asking.answer}".strip(), question=asking.question
            )
            for turn, asking in zip(turns, askings, strict=True)
        ]
        scored = self._ranker.score(queries, parts)
        vectors = self._embedder.embed(chain(*map(_texts, turns, askings, parts)), known)
        return [
            self._choose(*one, vectors) for one in zip(turns, askings, parts, scored, strict=True)
        ]

    def _choose(
        self, turn: Turn, asking: Asking, parts: list[Window], scored: Scored, vectors: Vectors
    ) -> Grounding:
        query, question = vectors[asking.in_context], vectors[asking.question]
        holders = Counter(stem for part in parts for stem in stems(part.content))
        wanted = stems(asking.in_context)
        # In a follow-up, what is new must outweigh the passage that was just used.
        direction = 5.6 * query + 16 * question * bool(asking.earlier)
        scores = np.array(
            [
                0.36 * logit
                + float(vectors[part.content] @ direction)
                + 0.36 * math.log1p(sum(1 / holders[stem] for stem in stems(part.content) & wanted))
                for part, logit in zip(parts, scored.logits, strict=True)
            ]
        )
        contenders = np.argsort(-scores, kind="stable")[:_CONTENDERS]
        pieces = {position: sentences(parts[position].content) for position in contenders}
        vectors = self._embedder.embed(chain(*pieces.values()), vectors)
        for position, own in pieces.items():
            scores[position] += 10.7 * max(0, *(float(vectors[piece] @ query) for piece in own))
        knowledge, excerpts, best = rank(turn, parts, softmax(scores))
        passage = best.content if best else ""
        vectors = self._embedder.embed(sentences(passage), vectors)
        bearing = [_bearing(fact, asking.question, passage, vectors) for fact in turn.persona]
        persona = dict(sorted(enumerate(bearing), key=lambda item: -item[1]))
        chosen = Grounding.of(turn, knowledge, persona, self._threshold, scored.truncated, excerpts)
        return chosen.model_copy(update={"familiar": False})


def _texts(turn: Turn, asking: Asking, parts: list[Window]) -> Iterator[str]:
    yield from (asking.question, asking.in_context, *turn.persona)
    yield from (part.content for part in parts)


def _bearing(fact: str, question: str, passage: str, vectors: Vectors) -> float:
    """The probability that a fact about the user matters to the answer."""
    words = stems(fact)
    logit = (
        -7.5
        + 5.2 * max(float(vectors[fact] @ vectors[piece]) for piece in sentences(passage))
        + 5.3 * float(vectors[fact] @ vectors[question])
        + 3.9 * len(words & stems(passage) - stems(question)) / max(len(words), 1)
        + 2.3 * is_personal(question)
        + 2.7 * bool(_GIVES_AGE.search(fact) and _SETS_AGES.search(passage))
    )
    return float(expit(logit))
