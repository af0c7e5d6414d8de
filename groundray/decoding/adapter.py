"""What the search needs from a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Ints, Scores


class Move(NamedTuple):
    """One step of turns that started together. The arrays have an item for each row."""

    state: Any
    turns: Ints  # its source's position, ascending
    tokens: Ints  # its newest token
    paths: Ints  # [rows, step]: the places of the rows before it
    places: Ints  # its own, which is unique among the rows that may still be named


class Adapter(Protocol):
    """Owns the model and its cache."""

    start_tokens: list[int]
    end_token: int

    def start(self, prompts: Sequence[Prompt]) -> Any:
        """The state of a new cohort, ready for the first start token."""

    def step(self, moves: Sequence[Move], places: int) -> Sequence[Scores]:
        """Score every row's next token, move by move or all together.

        All places lie below `places`, which never falls.
        """
