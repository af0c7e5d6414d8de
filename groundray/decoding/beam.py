"""A step of beam search. Greedy search is a beam of one."""

import math
from collections.abc import Sequence

from torch import Tensor

from groundray.decoding.hypotheses import Hypothesis, Search
from groundray.decoding.top_k import best_extensions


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
