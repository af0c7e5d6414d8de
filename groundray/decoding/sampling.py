"""A step of sampling, with temperature, top-k and nucleus."""

from collections.abc import Sequence

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import Hypothesis, Search
from groundray.decoding.top_k import best_extensions

# A nucleus nearly always lies within this many tokens, which spares sorting the vocabulary.
_LIKELY_NUCLEUS = 512


def advance_samples(searches: Sequence[Search], log_probs: Tensor, end_token: int) -> None:
    settings = searches[0].settings
    draws = [[search.random.random() for _ in range(settings.width)] for search in searches]
    log_probs = log_probs.expand(-1, settings.width, -1)
    tokens = _draw(log_probs, log_probs.new_tensor(draws)[..., None], settings)
    gains = log_probs.gather(2, tokens)[..., 0].tolist()
    for search, *drawn in zip(searches, tokens[..., 0].tolist(), gains, strict=True):
        live = []
        for row, (token, gain) in enumerate(zip(*drawn, strict=True)):
            parent = min(row, len(search.live) - 1)
            earlier = search.live[parent]
            if earlier.tokens[-1:] == (end_token,):  # idles until its siblings have ended
                live.append(earlier._replace(parent=parent))
                continue
            live.append(Hypothesis((*earlier.tokens, token), earlier.log_prob + gain, parent))
            if token == end_token or len(live[-1].tokens) >= settings.max_length:
                search.finished.append(live[-1])
        search.live = live
        search.done = len(search.finished) == settings.width


def _draw(log_probs: Tensor, uniform: Tensor, settings: DecodingConfig) -> Tensor:
    if settings.top_k:
        rows = log_probs.flatten(0, 1)[:, None]
        best, _, tokens = best_extensions(rows, rows.new_zeros(len(rows), 1), settings.top_k)
        probs = (best / settings.temperature).softmax(-1)
    else:
        every = (log_probs.flatten(0, 1) / settings.temperature).softmax(-1)
        probs, tokens = every.topk(min(_LIKELY_NUCLEUS, every.shape[1]))
        if bool((probs.sum(1) < settings.top_p).any()):
            probs, tokens = every.sort(descending=True)
    running = probs.masked_fill(probs.cumsum(1) - probs >= settings.top_p, 0).cumsum(1)
    drawn = torch.searchsorted(running, uniform.view(-1, 1) * running[:, -1:])
    return tokens.gather(1, drawn).view_as(uniform)
