"""A step of sampling, with temperature, top-k and nucleus."""

from collections.abc import Sequence

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import Hypothesis, Search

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
    probs = (log_probs / settings.temperature).softmax(-1)
    vocabulary = probs.shape[-1]
    likeliest = probs.topk(min(settings.top_k or _LIKELY_NUCLEUS, vocabulary))
    if settings.top_k:
        sorted_probs = likeliest.values / likeliest.values.sum(-1, keepdim=True)
    else:
        if bool((likeliest.values.sum(-1) < settings.top_p).any()):
            likeliest = probs.topk(vocabulary)
        sorted_probs = likeliest.values
    outside = sorted_probs.cumsum(-1) - sorted_probs >= settings.top_p
    running = sorted_probs.masked_fill(outside, 0).cumsum(-1)
    return likeliest.indices.gather(2, torch.searchsorted(running, uniform * running[..., -1:]))
