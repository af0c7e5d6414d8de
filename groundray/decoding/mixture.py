"""Decoding from several passages at once: each next token is a mixture of what they predict."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from groundray.decoding.adapter import Adapter, Move
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Floats, Ints, Scores
from groundray.networks.packing import pieces


class _State(NamedTuple):
    inner: Any
    counts: Ints  # of each turn's pieces
    firsts: Ints  # where they start among the inner adapter's sources
    weights: Floats  # of those sources


class Mixture:
    """A row becomes one row of `inner` for each piece of its prompt."""

    def __init__(self, inner: Adapter, most_pieces: int) -> None:
        self._inner, self._most = inner, most_pieces
        self.start_tokens, self.end_token = inner.start_tokens, inner.end_token

    def start(self, prompts: Sequence[Prompt]) -> _State:
        apart = [Prompt(list(ids)) for one in prompts for ids in pieces(one.ids, one.parts)]
        weights = [one.weights or [0.0] for one in prompts]
        counts = np.array([len(own) for own in weights])
        flat = np.concatenate(weights, dtype=np.float32)
        return _State(self._inner.start(apart), counts, counts.cumsum() - counts, flat)

    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        widened = list(map(self._widened, moves))
        scored = self._inner.step([move for move, _ in widened], places * self._most)
        whole = torch.cat([scores.log_probs() for scores in scored])
        each = whole.split([len(move.turns) for move, _ in widened])
        return list(map(_mixed, moves, widened, each))

    def _widened(self, move: Move) -> tuple[Move, Ints]:
        """The inner rows, in the order of their sources, and the row that each is a piece of."""
        state, most = move.state, self._most
        rows, piece = (np.arange(most) < state.counts[move.turns, None]).nonzero()
        sources = state.firsts[move.turns[rows]] + piece
        order = sources.argsort(kind="stable")
        rows, piece = rows[order], piece[order]
        paths, places = move.paths[rows] * most + piece[:, None], move.places[rows] * most + piece
        return Move(state.inner, sources[order], move.tokens[rows], paths, places), rows


def _mixed(move: Move, widened: tuple[Move, Ints], log_probs: Tensor) -> Scores:
    inner, rows = widened
    joint = log_probs + log_probs.new_tensor(move.state.weights[inner.turns, None])
    each = joint[rows.argsort(kind="stable")].split(np.bincount(rows).tolist())
    return Scores(torch.stack([own.logsumexp(0) for own in each]))
