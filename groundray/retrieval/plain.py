"""The least selector: one cross-encoder picks the passage, and every persona is used."""

from collections.abc import Sequence

import numpy as np

from groundray.dialogue import Grounding, Turn
from groundray.retrieval.cross_encoder import Query, WindowRanker
from groundray.retrieval.scorers import softmax
from groundray.retrieval.windows import rank, turn_windows


class PlainSelector:
    def __init__(self, ranker: WindowRanker) -> None:
        self._ranker = ranker

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        parts = list(map(turn_windows, turns))
        queries = [Query(turn, after=" ".join(turn.utterances[-2:-1])) for turn in turns]
        groundings = []
        for turn, own, scored in zip(turns, parts, self._ranker.score(queries, parts), strict=True):
            ranking = rank(turn, own, softmax(np.array(scored.logits)))
            personas = dict.fromkeys(range(len(turn.persona)), 1.0)
            groundings.append(
                Grounding.of(turn, ranking.scores, personas, 0, scored.truncated, ranking.excerpts)
            )
        return groundings
