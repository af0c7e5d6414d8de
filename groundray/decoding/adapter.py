"""What the search needs from a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from groundray.decoding.top_k import top_k


class Move(NamedTuple):
    """One step of turns that started together. Each has a row for every distinct prefix."""

    state: Any
    slots: list[int]  # where each turn stood in the previous step; those not named have left
    tokens: list[list[int]]  # for each turn, the newest token of each row
    parents: list[list[int]]  # and the row, among the turn's in the previous step, that it extends


class Scores(NamedTuple):
    """A cohort's fp32 log-probabilities, its turns' rows end to end."""

    log_probs: Tensor  # [rows, columns]
    last_tokens: Tensor | None = None  # [rows, n]: what the last n columns stand for, if not so

    def best(self, count: int, rows: list[int] | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """The log-probabilities and the tokens of each row's best columns, best first."""
        values, columns = top_k(self.log_probs[rows], count)
        if self.last_tokens is None:
            return values, columns
        beyond = columns - (self.log_probs.shape[1] - self.last_tokens.shape[1])
        named = self.last_tokens[rows].gather(1, beyond.clamp(min=0))
        return values, columns.where(beyond < 0, named)


class Adapter(Protocol):
    """Owns the model and its cache."""

    first_token: int
    end_token: int

    def start(self, sources: Sequence[Sequence[int]]) -> Any:
        """The state of a new cohort, with one row a turn, ready for `first_token`."""

    def step(self, moves: Sequence[Move]) -> list[Scores]:
        """Update each state, and score every next token."""
