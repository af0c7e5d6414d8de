"""The passages of an index, in an Arrow file, and which of them belong to some documents."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from groundray.dialogue import Passage
from groundray.errors import GroundrayError

_SCHEMA = pa.schema([(name, pa.large_string()) for name in ("text", "title", "source")])
_PAGE = re.compile(r"(?<=\.pdf)#page=\d+$", re.IGNORECASE)


def write_passages(passages: Sequence[Passage], path: Path) -> None:
    columns = [[getattr(passage, name) for passage in passages] for name in _SCHEMA.names]
    with pa.ipc.new_file(str(path), _SCHEMA) as file:
        file.write_table(pa.table(columns, schema=_SCHEMA))


class Passages:
    def __init__(self, path: Path) -> None:
        self._table = pa.ipc.open_file(pa.py_buffer(path.read_bytes())).read_all()
        self._table.validate(full=True)
        cited = [_normal(source or "") for source in self._table["source"].to_pylist()]
        self._sources = sorted(set(cited))
        numbers = {source: number for number, source in enumerate(self._sources)}
        self._source_of = np.array([numbers[source] for source in cited], np.int32)

    def __len__(self) -> int:
        return len(self._source_of)

    def __getitem__(self, position: int) -> Passage:
        return Passage(**self._table.slice(position, 1).to_pylist()[0])

    def all(self) -> list[Passage]:
        return [Passage(**row) for row in self._table.to_pylist()]

    def titled(self, documents: Sequence[str] | None) -> dict[str, list[int]]:
        own = np.arange(len(self)) if documents is None else np.flatnonzero(self.within(documents))
        titles, positions = self._table["title"].take(own).to_pylist(), dict[str, list[int]]()
        for position, title in zip(own.tolist(), titles, strict=True):
            if title:
                positions.setdefault(title, []).append(position)
        return positions

    def within(self, documents: Sequence[str]) -> NDArray[np.bool_]:
        """For each passage, whether its source is one of these, or in one of these folders."""
        chosen = np.zeros(len(self._sources), bool)
        for name in map(_normal, documents):
            if name.endswith("/"):
                numbers = list(self._starting(name))
            else:
                first = self._starting(name)[:1]
                pages = self._starting(f"{name}#page=")
                numbers = [n for n in first if self._sources[n] == name]
                numbers += [n for n in pages if _PAGE.sub("", self._sources[n]) == name]
            if not name or not numbers:
                hint = "; a folder's name ends with /" if self._starting(f"{name}/") else ""
                raise GroundrayError(f"no document in the index matches {name!r}{hint}")
            chosen[numbers] = True
        return chosen[self._source_of]

    def _starting(self, prefix: str) -> range:
        return range(*(bisect_left(self._sources, key) for key in (prefix, f"{prefix}\U0010ffff")))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
