"""Fitting the score that a reading must reach to count as an answer."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from groundray.dialogue import Turn
from groundray.reranking.reading import THRESHOLD
from groundray.stages import Retriever

_SAMPLE = 200
_OPEN_ENDED = 0.14  # twice the share of answerable support questions that the usual one refuses
_MAY_REFUSE = 0.005

logger = logging.getLogger(__name__)


def fit_familiar_threshold(checked: Retriever, turns: Iterable[Turn]) -> float:
    """The usual threshold, unless the data is chat whose passages often answer only loosely."""
    answered = list(islice((turn for turn in turns if turn.knowledge_index is not None), _SAMPLE))
    readings = [grounding.reading for grounding in checked.ground(answered)]
    scores = np.array([one.score for one in readings if one and one.intent == "question"])
    refused = float((scores < THRESHOLD).sum() / max(len(scores), 1))
    threshold = float(np.quantile(scores, _MAY_REFUSE)) if refused > _OPEN_ENDED else THRESHOLD
    logger.info(
        "the usual threshold refuses %.0f%% of %d training turns; turns like them get %.2f",
        100 * refused,
        len(scores),
        threshold,
    )
    return threshold


def best_threshold(answerable: Sequence[float], unanswerable: Sequence[float]) -> float:
    """The middle of the range in which the two kinds of error, as shares, add up to the least."""
    thresholds = np.arange(1, 100) / 100
    refused = (np.array(answerable) < thresholds[:, None]).mean(1)
    invented = (np.array(unanswerable) >= thresholds[:, None]).mean(1)
    errors = refused + invented
    best = np.flatnonzero(errors <= errors.min() + 1e-9)
    return float(thresholds[best[len(best) // 2]])
