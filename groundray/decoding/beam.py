"""A step of beam search. Greedy search is a beam of one."""

import math
from collections.abc import Sequence
from heapq import heappush, heappushpop

from groundray.decoding.hypotheses import Hypothesis, Options, Search


def advance_beams(search: Search, options: Sequence[Options]) -> None:
    width, live = search.settings.width, search.live
    # Each beam can end at most once, so twice the width always leaves enough that go on.
    best: list[tuple[float, int, int]] = []
    floor = -math.inf
    for position, (beam, row) in enumerate(zip(live, options, strict=True)):
        for gain, token in zip(*search.allowed(beam.tokens, row), strict=True):
            if (total := beam.log_prob + gain) <= floor:
                break
            if len(best) < 2 * width:
                heappush(best, (total, -position, token))
            else:
                floor = heappushpop(best, (total, -position, token))[0]
    at_limit = len(live[0].tokens) + 1 >= search.settings.max_length
    search.live = []
    for rank, (total, minus_position, token) in enumerate(sorted(best, reverse=True)):
        position = -minus_position
        beam = Hypothesis((*live[position].tokens, token), total, search.rows[position])
        if token != search.end_token and not at_limit:
            search.live.append(beam)
            if len(search.live) == width:
                break
        elif rank < width:
            search.finished.append(beam)
    if len(search.finished) >= width:
        search.live = []
