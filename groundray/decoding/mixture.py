"""Decoding from several passages at once: each next token is a mixture of what they predict."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from groundray.decoding.adapter import Adapter, Move, Scores
from groundray.decoding.prompts import Prompt
from groundray.networks.layers import pieces


class _State(NamedTuple):
    inner: Any
    weights: list[Sequence[float]]
    firsts: list[int]  # where each turn's pieces start among the inner adapter's sources


class Mixture:
    """A row becomes one row of `inner` for each piece of its prompt."""

    def __init__(self, inner: Adapter, most_pieces: int) -> None:
        self._inner, self._most = inner, most_pieces
        self.start_tokens, self.end_token = inner.start_tokens, inner.end_token

    def start(self, prompts: Sequence[Prompt]) -> _State:
        apart = [Prompt(list(ids)) for one in prompts for ids in pieces(one.ids, one.parts)]
        weights = [one.weights or [0.0] for one in prompts]
        return _State(self._inner.start(apart), weights, [0, *accumulate(map(len, weights))])

    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        scored = self._inner.step(list(map(self._widened, moves)), places * self._most)
        return list(map(_mixed, moves, scored))

    def _widened(self, move: Move) -> Move:
        state, most = move.state, self._most
        rows = [(r, k) for r, t in enumerate(move.turns) for k in range(len(state.weights[t]))]
        return Move(
            state.inner,
            turns=[state.firsts[move.turns[row]] + piece for row, piece in rows],
            tokens=[move.tokens[row] for row, _ in rows],
            paths=[tuple(place * most + piece for place in move.paths[row]) for row, piece in rows],
            places=[move.places[row] * most + piece for row, piece in rows],
        )


def _mixed(move: Move, scores: Scores) -> Scores:
    weights = [move.state.weights[turn] for turn in move.turns]
    joint = scores.log_probs + scores.log_probs.new_tensor([[w] for own in weights for w in own])
    return Scores(torch.stack([own.logsumexp(0) for own in joint.split([*map(len, weights)])]))
