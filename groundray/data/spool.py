"""Turns kept on disk, for training data that does not fit in memory."""

import os
import tempfile
import weakref
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from operator import eq
from typing import overload

from groundray.dialogue import Turn


class _ByPosition(Sequence[Turn]):
    @abstractmethod
    def _at(self, position: int) -> Turn: ...

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    @overload
    def __getitem__(self, index: int) -> Turn: ...
    @overload
    def __getitem__(self, index: slice) -> list[Turn]: ...
    def __getitem__(self, index: int | slice) -> Turn | list[Turn]:
        positions = range(len(self))[index]
        return self._at(positions) if isinstance(positions, int) else [*map(self._at, positions)]


class Spool(_ByPosition):
    """A list of turns in a temporary file. Each costs 8 bytes of memory."""

    def __init__(self, turns: Iterable[Turn] = ()) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._bounds = array("q", [0])
        self.extend(turns)

    def extend(self, turns: Iterable[Turn]) -> None:
        for turn in turns:
            self.append(turn)

    def append(self, turn: Turn) -> None:
        # An explicit null is a label, and a field that was left out is not.
        written = self._file.write(turn.model_dump_json(exclude_unset=True).encode())
        self._bounds.append(self._bounds[-1] + written)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def _at(self, position: int) -> Turn:
        self._file.flush()
        start, end = self._bounds[position : position + 2]
        return Turn.model_validate_json(os.pread(self._file.fileno(), end - start, start))


class Subset(_ByPosition):
    """Some of `turns`, each read when it is needed."""

    def __init__(self, turns: Sequence[Turn], positions: Iterable[int]) -> None:
        self._turns, self._positions = turns, array("q", positions)

    def __len__(self) -> int:
        return len(self._positions)

    def _at(self, position: int) -> Turn:
        return self._turns[self._positions[position]]
