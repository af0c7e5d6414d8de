"""What the search needs from a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor


class Move(NamedTuple):
    """One step of a cohort: turns that started together and have as many hypotheses each.

    `parents` holds, for each hypothesis, its row in the cohort's previous step, counted over all
    turns. A turn that no row descends from has left.
    """

    state: Any
    tokens: Tensor  # [turns, width]
    parents: Tensor  # [turns, width]


class Adapter(Protocol):
    """Owns the model and its cache."""

    first_token: int
    end_token: int

    def start(self, sources: Sequence[Sequence[int]]) -> Any:
        """The state of a new cohort, with one row a turn, ready for `first_token`."""

    def step(self, moves: Sequence[Move]) -> list[Tensor]:
        """Update each state, and give its fp32 log-probabilities: [turns, width, vocabulary].

        They are the caller's to change, and last until the next step.
        """
