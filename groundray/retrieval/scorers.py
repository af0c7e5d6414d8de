"""The small models over features, as they are stored and run."""

from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from groundray.dialogue import Record
from groundray.english.words import Rarity
from groundray.retrieval.passage_features import Features

Array = NDArray[np.float64]


def matrix(rows: Sequence[Features], names: Sequence[str]) -> Array:
    values = list(map(itemgetter(*names), rows))
    return np.array(values, dtype=np.float64).reshape(len(rows), len(names))


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(initial=-np.inf))
    return np.asarray(odds / odds.sum())


class Dense(Record):
    weight: list[list[float]]  # [inputs, outputs]
    bias: list[float]

    @cached_property
    def _weight(self) -> Array:
        return np.array(self.weight)

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self._weight + self.bias)


class PassageScorer(Record):
    """Among passages on many topics, the one on this topic wins. Within one document all are on
    topic, and what was said already loses. The passages' cohesion blends the two."""

    features: list[str]
    mixed: Dense
    document: Dense
    gate: Dense

    def __call__(self, rows: Sequence[Features], cohesion: float, is_article: bool) -> Array:
        """Each passage's score, to which half of the cross-encoder's logit is to be added.

        Both read the same evidence, so their sum would be overconfident.
        """
        inputs = matrix(rows, self.features)
        share = expit(self.gate(np.array([[cohesion]]))).item()
        scores = (share * self.document(inputs) + (1 - share) * self.mixed(inputs))[:, 0] / 2
        if is_article:
            # An article says first what is asked most. Training cannot show this: its passages
            # come without their pages, and all of them were used. So Zipf's law stands in.
            scores -= share * np.log(np.arange(1, len(rows) + 1))
        return np.asarray(scores)


class PersonaScorer(Record):
    features: list[str]
    hidden: Dense
    output: Dense

    def __call__(self, rows: Sequence[Features]) -> Array:
        """The probability that each persona is used."""
        logits = self.output(self.hidden(matrix(rows, self.features)).clip(min=0))
        return np.asarray(expit(logits[:, 0]))


class Scorers(Record):
    rarity: Rarity
    passage: PassageScorer
    persona: PersonaScorer | None  # None when no training turn had a persona
    threshold: float
