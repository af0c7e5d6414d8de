"""A step of beam search. Greedy search is a beam of one."""

import math
from collections.abc import Sequence
from heapq import heappush, heappushpop

from groundray.decoding.hypotheses import Hypothesis, Node, Search


def advance_beams(search: Search, nodes: Sequence[Node]) -> None:
    width, live = search.settings.width, search.live
    # Each beam can end at most once, so twice the width always leaves enough that go on.
    best: list[tuple[float, int, int]] = []
    floor = -math.inf
    for position, (beam, node) in enumerate(zip(live, nodes, strict=True)):
        for gain, token in zip(*search.allowed(beam.tokens, node.options), strict=True):
            if (total := beam.log_prob + gain) <= floor:
                break
            if len(best) < 2 * width:
                heappush(best, (total, -position, token))
            else:
                floor = heappushpop(best, (total, -position, token))[0]
    at_limit = len(live[0].tokens) + 1 >= search.settings.max_length
    search.live = []
    for rank, (total, minus_position, token) in enumerate(sorted(best, reverse=True)):
        stem, node = live[-minus_position], nodes[-minus_position]
        beam = Hypothesis((*stem.tokens, token), total, (*stem.path, node.place))
        if token != search.end_token and not at_limit:
            search.live.append(beam)
            if len(search.live) == width:
                break
        elif rank < width:
            search.finished.append(beam)
    if len(search.finished) >= width:
        search.live = []
