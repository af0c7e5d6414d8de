"""Tokenised examples in shards on disk. A worker reads those of its part of each batch."""

import hashlib
import pickle
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from groundray import storage
from groundray.data.dialogues import group_dialogues
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.locations import Location
from groundray.stages import Example

SHARD_TURNS = 4096
_ROW = np.dtype([("shard", "i4"), ("start", "i8"), ("length", "i4"), ("count", "i4")])


def shard_turns(turns: Sequence[Turn], size: int) -> Iterator[list[Turn]]:
    """Dialogues stay whole, since an objective may draw a turn's wrong answers from the others."""
    positions: list[int] = []
    for dialogue in group_dialogues(turns):
        positions += dialogue
        if len(positions) >= size:
            yield [turns[position] for position in sorted(positions)]
            positions = []
    if positions:
        yield [turns[position] for position in sorted(positions)]


@dataclass(frozen=True)
class Examples:
    """Shards hold pickles, and are named by their digests: only what this run wrote is read."""

    folder: Location
    shards: list[str]
    rows: NDArray[np.void]
    _opened: dict[int, Path] = field(default_factory=dict, init=False)

    @classmethod
    def write(cls, shards: Iterable[Sequence[Example]], folder: Path) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        names, rows = [], [np.empty(0, _ROW)]
        for number, examples in enumerate(shards):
            own = []
            with (folder / "draft").open("wb") as file:
                for example in examples:
                    own.append((number, file.tell(), example.length, example.count))
                    pickle.dump(example.inputs, file)
            names.append(_digest(folder / "draft"))
            (folder / "draft").replace(folder / names[-1])
            rows.append(np.array(own, _ROW))
        return cls(folder, names, np.concatenate(rows))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def lengths(self) -> NDArray[np.int32]:
        return self.rows["length"]

    def count(self, positions: Sequence[int]) -> int:
        """The terms that these examples add to the loss."""
        return int(self.rows["count"][positions].sum())

    def inputs(self, positions: Sequence[int]) -> list[Any]:
        ordered, found = np.unique(positions), {}
        places = zip(ordered.tolist(), self.rows[ordered].tolist(), strict=True)
        for shard, own in groupby(places, key=lambda place: place[1][0]):
            with self._path(shard).open("rb") as file:
                for position, (_, start, _, _) in own:
                    file.seek(start)
                    found[position] = pickle.load(file)
        return [found[position] for position in positions]

    def copied_to(self, folder: Location) -> Self:
        for shard, name in enumerate(self.shards):
            with storage.writing(folder / name) as draft:
                shutil.copyfile(self._path(shard), draft)
        return replace(self, folder=folder)

    def forget(self) -> None:
        """Drop this machine's copies of remote shards."""
        for name in self.shards:
            storage.forget(self.folder / name)

    def _path(self, shard: int) -> Path:
        if shard not in self._opened:
            place = self.folder / self.shards[shard]
            path = storage.fetch(place)
            if _digest(path) != place.name:
                raise GroundrayError(f"{place} has changed since this run wrote it")
            self._opened[shard] = path
        return self._opened[shard]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
