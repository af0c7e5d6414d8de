"""What the search needs from a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from groundray.decoding.prompts import Prompt
from groundray.decoding.top_k import top_k

Options = tuple[list[float], list[int]]  # a row's best log-probabilities and their tokens


class Move(NamedTuple):
    """One step of turns that started together. The lists have an item for each row."""

    state: Any
    turns: list[int]  # its source's position
    tokens: list[int]  # its newest token
    paths: list[tuple[int, ...]]  # the places of the rows before it, which are equally many
    places: list[int]  # its own, which is unique among the rows that may still be named


class Scores(NamedTuple):
    """A move's fp32 log-probabilities."""

    log_probs: Tensor  # [rows, columns]
    last_tokens: Tensor | None = None  # [rows, n]: what the last n columns stand for, if not so

    def options(self, count: int, rows: slice = slice(None)) -> list[Options]:
        """Of each row, best first."""
        values, tokens = top_k(self.log_probs[rows], count)
        if self.last_tokens is not None:
            beyond = tokens - (self.log_probs.shape[1] - self.last_tokens.shape[1])
            tokens = tokens.where(beyond < 0, self.last_tokens[rows].gather(1, beyond.clamp(min=0)))
        return list(zip(values.tolist(), tokens.tolist(), strict=True))

    def of(self, row: int, token: int) -> Options:
        """That token alone. One that a shortlist left out gets the least score that it gave."""
        values = self.log_probs[row]
        own = [] if self.last_tokens is None else self.last_tokens[row].tolist()
        common = len(values) - len(own)
        if token >= common and token not in own:
            return [values[:common].min().item()], [token]
        return [values[token if token < common else common + own.index(token)].item()], [token]


class Adapter(Protocol):
    """Owns the model and its cache."""

    start_tokens: list[int]
    end_token: int

    def start(self, prompts: Sequence[Prompt]) -> Any:
        """The state of a new cohort, ready for the first start token."""

    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        """Score every row's next token. All places lie below `places`, which never falls."""
