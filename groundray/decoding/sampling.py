"""A step of sampling, with temperature, top-k and nucleus."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from groundray.decoding.adapter import Options, Scores
from groundray.decoding.hypotheses import Hypothesis, Node, Search

_TRACE = 1e-9
_LEAST_OPTIONS = 64  # so that some are left if the likeliest are banned


def advance_samples(search: Search, nodes: Sequence[Node]) -> None:
    """Samples share a row for as long as they agree, and give it up when they end."""
    settings, earlier = search.settings, search.live
    search.live = []
    for stem, node in zip(earlier, nodes, strict=True):
        gains, tokens = search.allowed(stem.tokens, node.options)
        path = (*stem.path, node.place)
        kept = gains[: settings.top_k or None]
        running = list(accumulate([math.exp((g - kept[0]) / settings.temperature) for g in kept]))
        nucleus = running[bisect_left(running, settings.top_p * running[-1])]
        # Evenly spaced draws cover the distribution better than independent ones.
        offset, spacing = search.chance(stem.tokens), nucleus / stem.samples
        drawn = [bisect_left(running, (offset + n) * spacing) for n in range(stem.samples)]
        for rank, samples in Counter(drawn).items() if len(drawn) > 1 else [(drawn[0], 1)]:
            token = tokens[rank]
            branch = Hypothesis((*stem.tokens, token), stem.log_prob + gains[rank], path, samples)
            if token == search.end_token or len(branch.tokens) >= settings.max_length:
                search.finished += [branch] * samples
            else:
                search.live.append(branch)


def likely_options(scores: Scores, rows: slice, temperature: float, least: int) -> list[Options]:
    """With no top-k: all the tokens that hold more than a trace of the probability."""
    tempered = (scores.log_probs[rows] / temperature).softmax(1)
    return scores.options(max(least, _LEAST_OPTIONS, int((tempered > _TRACE).sum(1).max())), rows)
