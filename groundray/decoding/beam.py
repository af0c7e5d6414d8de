"""A step of beam search. Greedy search is a beam of one."""

import numpy as np
from numpy.typing import NDArray

from groundray.decoding.hypotheses import Choice, Facts
from groundray.decoding.scores import Floats


def choose_beams(width: int, facts: Facts, gains: Floats, ends: NDArray[np.bool_]) -> Choice:
    """`ends` marks the options after which a reply is over."""
    searches, count = facts["search"], gains.shape[1]
    beams = np.arange(len(facts)) - searches.searchsorted(searches)
    opening = beams == 0
    firsts = opening.nonzero()[0]
    costs = -facts["log_prob"][:, None] - gains
    if len(facts) < len(firsts) * width:
        given, costs = costs, np.full((len(firsts), width, count), np.inf)
        costs[opening.cumsum() - 1, beams] = given
    costs = costs.reshape(len(firsts), -1)
    # Each beam can end at most once, so twice the width always leaves enough that go on.
    best = costs.argsort(1)[:, : 2 * width]
    possible = costs[np.arange(len(firsts))[:, None], best] < np.inf
    options = best + count * firsts[:, None]
    over = ends.take(options, mode="clip")
    going = possible & ~over
    taken = going & (going.cumsum(1) <= width)
    taken[:, :width] = possible[:, :width]
    parents, columns = np.divmod(options[taken], count)
    return Choice(parents, columns, np.ones_like(parents))
