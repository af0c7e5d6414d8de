"""The best few of many log-probabilities."""

import math

import torch
from torch import Tensor

_BLOCK = 128


def best_extensions(log_probs: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each turn's `count` best (total, parent, token), best first."""
    _, width, vocabulary = log_probs.shape
    whole = vocabulary // _BLOCK * _BLOCK
    # The best k tokens lie in the best k blocks, and a block's maximum is cheap to find.
    maxima = [log_probs[..., :whole].unflatten(2, (whole // _BLOCK, _BLOCK)).amax(3)]
    if whole < vocabulary:
        maxima.append(log_probs[..., whole:].amax(2, keepdim=True))
    blocks = torch.cat(maxima, 2) + totals[..., None]
    per_beam = blocks.shape[2]
    chosen = blocks.flatten(1).topk(min(count, width * per_beam)).indices[..., None]
    parents = (chosen // per_beam).expand(-1, -1, _BLOCK).flatten(1)
    tokens = (chosen % per_beam * _BLOCK + torch.arange(_BLOCK, device=chosen.device)).flatten(1)
    beyond = tokens >= vocabulary
    tokens = tokens.clamp(max=vocabulary - 1)
    scores = log_probs.flatten(1).gather(1, parents * vocabulary + tokens)
    scores = (scores + totals.gather(1, parents)).masked_fill(beyond, -math.inf)
    best = scores.topk(min(count, scores.shape[1]))
    return best.values, parents.gather(1, best.indices), tokens.gather(1, best.indices)
