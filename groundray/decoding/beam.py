"""A step of beam search. Greedy search is a beam of one."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from groundray.decoding.hypotheses import Hypothesis, Search

_BLOCK = 128


def advance_beams(searches: Sequence[Search], log_probs: Tensor, end_token: int) -> None:
    width = searches[0].settings.width
    totals = log_probs.new_tensor([[beam.log_prob for beam in search.live] for search in searches])
    # Each beam can end at most once, so twice the width always leaves enough that go on.
    best = (part.tolist() for part in best_extensions(log_probs, totals, 2 * width))
    for search, *extensions in zip(searches, *best, strict=True):
        at_limit = len(search.live[0].tokens) + 1 >= search.settings.max_length
        live: list[Hypothesis] = []
        for rank, (total, parent, token) in enumerate(zip(*extensions, strict=True)):
            beam = Hypothesis((*search.live[parent].tokens, token), total, parent)
            if token != end_token and not at_limit:
                live.append(beam)
                if len(live) == width:
                    break
            elif rank < width and total > -math.inf:
                search.finished.append(beam)
        # A vocabulary smaller than the beam leaves places empty.
        search.live = live + [beam._replace(log_prob=-math.inf)] * (width - len(live))
        search.done = at_limit or len(search.finished) >= width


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
