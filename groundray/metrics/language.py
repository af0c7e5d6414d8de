"""Scores that open-domain systems are reported by."""

import math
from collections import Counter
from collections.abc import Sequence

from nltk.translate.nist_score import corpus_nist
from nltk.util import ngrams

from groundray.dialogue import Prediction, Turn
from groundray.metrics.meteor import meteor
from groundray.metrics.metric import Counts, Metric, Rows, each_turn
from groundray.metrics.replies import against_reference
from groundray.text import words_and_marks

_ORDER = 4


def _likelihood(turn: Turn, prediction: Prediction) -> Counts | None:
    found = prediction.likelihood
    return (found.log_prob, found.tokens) if found else None


def _nist(turns: Sequence[Turn], predictions: Sequence[Prediction]) -> Rows:
    pairs = [
        (words_and_marks(made.reply.lower()), [words_and_marks(turn.reply.lower())])
        for turn, made in zip(turns, predictions, strict=True)
        if turn.reply and made.reply is not None
    ]
    # NLTK divides by the number of n-grams of each order.
    order = min(_ORDER, max((len(ours) for ours, _ in pairs), default=0))
    replies, references = [ours for ours, _ in pairs], [theirs for _, theirs in pairs]
    return [(corpus_nist(references, replies, order) if order else 0.0,)] * bool(pairs)


def _entropy(turns: Sequence[Turn], predictions: Sequence[Prediction]) -> Rows:
    texts = [words_and_marks(made.reply.lower()) for made in predictions if made.reply is not None]
    counts = Counter(gram for text in texts for gram in ngrams(text, _ORDER))
    total = counts.total()
    return [(math.fsum(n / total * math.log(total / n) for n in counts.values()),)] * bool(texts)


LANGUAGE_METRICS = {
    "meteor": Metric("METEOR", against_reference(lambda ours, theirs: (meteor(ours, theirs), 1))),
    "nist": Metric("NIST-4", _nist, sum, resamples=False),
    "entropy": Metric("Entropy-4", _entropy, sum, resamples=False),
    "perplexity": Metric(
        "Perplexity", each_turn(_likelihood), lambda s: math.exp(-s[0] / (s[1] or 1))
    ),
}
