"""A step of sampling, with temperature, top-k and nucleus."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Scores
from groundray.decoding.hypotheses import Hypothesis, Options, Search

_TRACE = 1e-9
_LEAST_OPTIONS = 64  # so that some are left if the likeliest are banned


def advance_samples(search: Search, options: Sequence[Options]) -> None:
    """Samples share a row for as long as they agree, and give it up when they end."""
    settings, earlier = search.settings, search.live
    search.live = []
    for stem, row, own in zip(earlier, search.rows, options, strict=True):
        gains, tokens = search.allowed(stem.tokens, own)
        kept = gains[: settings.top_k or None]
        running = list(accumulate([math.exp((g - kept[0]) / settings.temperature) for g in kept]))
        nucleus = running[bisect_left(running, settings.top_p * running[-1])]
        drawn = [
            bisect_left(running, search.random.random() * nucleus) for _ in range(stem.samples)
        ]
        for place, samples in Counter(drawn).items() if len(drawn) > 1 else [(drawn[0], 1)]:
            token = tokens[place]
            branch = Hypothesis((*stem.tokens, token), stem.log_prob + gains[place], row, samples)
            if token == search.end_token or len(branch.tokens) >= settings.max_length:
                search.finished += [branch] * samples
            else:
                search.live.append(branch)


def likely_options(scores: Scores, rows: list[int], settings: DecodingConfig) -> list[Options]:
    """With no top-k: all the tokens that hold more than a trace of the probability."""
    tempered = (scores.log_probs[rows] / settings.temperature).softmax(1)
    values, tokens = scores.best(max(_LEAST_OPTIONS, int((tempered > _TRACE).sum(1).max())), rows)
    return list(zip(values.tolist(), tokens.tolist(), strict=True))
