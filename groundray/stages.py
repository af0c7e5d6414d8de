"""The protocols that systems are assembled from. Stages know nothing of Ray."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from groundray.dialogue import Grounding, Reply, Turn

if TYPE_CHECKING:
    from torch import Tensor, nn


class Retriever(Protocol):
    def ground(self, turns: Sequence[Turn]) -> list[Grounding]: ...


class Generator(Protocol):
    """Writes many replies at once. Turns may join or leave between any two steps."""

    def prompt(self, turn: Turn, grounding: Grounding) -> str: ...

    def add(self, turn: Turn, grounding: Grounding, settings: Any) -> int:
        """Queue a turn with its decoding settings, and return its ticket."""

    def add_each(self, turn: Turn, grounding: Grounding, settings: Sequence[Any]) -> list[int]:
        """As `add` for each of the settings, but sharing all the work that they have in common."""

    def step(self) -> dict[int, Reply]:
        """Advance every turn, and return the replies that are now finished, by ticket."""

    def settled(self, ticket: int) -> str:
        """The start of an unfinished reply, as far as it can no longer change."""

    def cancel(self, ticket: int) -> None: ...


@dataclass(frozen=True)
class Ports:
    """What a system's flow may call: local stages, or handles of Serve deployments."""

    retrieve: Callable[[Sequence[Turn]], Awaitable[list[Grounding]]]
    generate: Callable[[Sequence[Turn], Sequence[Grounding]], Awaitable[list[Reply]]]


@dataclass(frozen=True)
class Example:
    """One tokenised training item."""

    inputs: Any
    length: int  # batches hold examples of like length
    count: int  # terms that it adds to the loss


class Objective(Protocol):
    """All that the training loop needs to know about one network."""

    def examples(self, turns: Sequence[Turn]) -> list[Example]: ...

    def build(self) -> nn.Module:
        """The untrained network."""

    def loss(self, network: Any, inputs: Sequence[Any]) -> Tensor:
        """The sum, not the mean: the loop divides by the count of the global batch."""

    def export(self, network: Any, folder: Path) -> None: ...
