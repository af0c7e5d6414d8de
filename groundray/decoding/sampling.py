"""A step of sampling, with temperature, top-k and nucleus."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import Hypothesis, Search
from groundray.decoding.top_k import best_extensions

# A nucleus nearly always lies within this many tokens, which spares sorting the vocabulary.
_LIKELY_NUCLEUS = 512


def advance_samples(searches: Sequence[Search], log_probs: Tensor, end_token: int) -> None:
    """Samples share a row for as long as they agree, and give it up when they end."""
    settings = searches[0].settings
    draws = [
        [search.random.random() if n < live.samples else 0 for n in range(settings.width)]
        for search in searches
        for live in search.live
    ]
    rows = log_probs.flatten(0, 1)
    tokens = _draw(rows, rows.new_tensor(draws), settings)
    drawn = zip(tokens.tolist(), rows.gather(1, tokens).tolist(), strict=True)
    for search in searches:
        earlier, search.live = search.live, []
        for parent, stem in enumerate(earlier):
            steps = Counter(islice(zip(*next(drawn), strict=True), stem.samples))
            for (token, gain), samples in steps.items():
                branch = Hypothesis((*stem.tokens, token), stem.log_prob + gain, parent, samples)
                if token == end_token or len(branch.tokens) >= settings.max_length:
                    search.finished += [branch] * samples
                else:
                    search.live.append(branch)
        search.done = not search.live
    width = max(len(search.live) for search in searches)
    for search in searches:  # a cohort is rectangular
        idle = [row._replace(samples=0) for row in search.live[:1]]
        search.live += idle * (width - len(search.live))


def _draw(log_probs: Tensor, uniform: Tensor, settings: DecodingConfig) -> Tensor:
    """[rows, vocabulary] and [rows, draws] -> [rows, draws]"""
    if settings.top_k:
        rows = log_probs[:, None]
        best, _, tokens = best_extensions(rows, rows.new_zeros(len(rows), 1), settings.top_k)
        probs = (best / settings.temperature).softmax(-1)
    else:
        every = (log_probs / settings.temperature).softmax(-1)
        probs, tokens = every.topk(min(_LIKELY_NUCLEUS, every.shape[1]))
        if bool((probs.sum(1) < settings.top_p).any()):
            probs, tokens = every.sort(descending=True)
    running = probs.masked_fill(probs.cumsum(1) - probs >= settings.top_p, 0).cumsum(1)
    drawn = torch.searchsorted(running, uniform * running[:, -1:])
    return tokens.gather(1, drawn)
