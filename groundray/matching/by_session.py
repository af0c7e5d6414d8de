"""DF-QSM's input: the query against each reply's history and future."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groundray.data.sessions import Session
from groundray.matching.by_words import ByWords, Features
from groundray.matching.context import Context
from groundray.matching.grams import grid
from groundray.matching.rescoring import Featurizer
from groundray.networks.df_qsm import DfQsm, DfQsmShape
from groundray.networks.tokens import Tokens


@dataclass(frozen=True)
class BySession(ByWords):
    shape: DfQsmShape

    reads_sessions = True

    def network(self, vocabulary: int) -> DfQsm:
        return DfQsm(vocabulary, self.shape)

    def featurizer(self, source: str | Path) -> Featurizer:
        tokens, shape = Tokens(source), self.shape

        def sides(session: Session) -> list[Sequence[str]]:
            """Each starts with what is nearest to the reply."""
            onward = [session.reply, *(session.future if shape.future else [])]
            return [onward, session.history[::-1]] if shape.history else [onward]

        def features(context: Context, sessions: Sequence[Session]) -> Features:
            size = shape.turns, shape.words
            grids = [[grid(tokens, side, *size) for side in sides(one)] for one in sessions]
            return grid(tokens, context.utterances[::-1], *size), np.array(grids)

        return features
