"""Folders that a run saves as it goes, and its right to save them."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from groundray import storage
from groundray.errors import GroundrayError
from groundray.locations import Location

_ENTRY = re.compile(r"(\d+)-step-(\d+)")


@dataclass(frozen=True)
class Claim:
    """An object store has no locks, and a lost worker may live on: the latest claim wins."""

    file: Location
    token: str

    @classmethod
    def take(cls, folder: Location) -> Self:
        claim = cls(folder / "owner", secrets.token_hex(8))
        storage.write_lines(claim.file, [claim.token])
        return claim

    def check(self) -> None:
        if not self.file.is_file():
            raise GroundrayError(f"{self.file.parent} is gone, or not shared with every node")
        if self.file.read_bytes().strip() != self.token.encode():
            raise GroundrayError(f"another run has taken over {self.file.parent}")


@dataclass(frozen=True)
class Series:
    """Each folder is written whole or not at all, and older ones go only once it is."""

    folder: Location
    keep: int = 1

    def latest(self) -> Location | None:
        return next(filter(storage.is_whole, self._entries()), None)

    def step(self) -> int:
        """At which the latest was saved, or 0."""
        return int(latest.name.split("-")[-1]) if (latest := self.latest()) else 0

    @contextmanager
    def adding(self, step: int, claim: Claim) -> Iterator[Path]:
        claim.check()
        self._prune()  # what a killed writer left may be what fills the disk
        serial = max(map(_serial, self._entries()), default=0) + 1
        with storage.writing(self.folder / f"{serial}-step-{step}") as draft:
            draft.mkdir()
            yield draft
            if isinstance(self.folder, Path):
                _flush(draft)
        self._prune()

    def _entries(self) -> list[Location]:
        found = storage.entries(self.folder)
        return sorted((e for e in found if _ENTRY.fullmatch(e.name)), key=_serial, reverse=True)

    def _prune(self) -> None:
        entries = self._entries()
        kept = [entry for entry in entries if storage.is_whole(entry)][: self.keep]
        drafts = self.folder.glob(".*.draft") if isinstance(self.folder, Path) else []
        for entry in [*entries, *drafts]:
            if entry not in kept:
                storage.remove(entry)


def _serial(entry: Location) -> int:
    return int(entry.name.split("-")[0])


def _flush(folder: Path) -> None:
    """Or a power cut could take the new folder's content, after the old one has gone."""
    for name in storage.list_files(folder):
        with (folder / name).open("rb") as file:
            os.fsync(file.fileno())


def deepspeed_checkpoint(folder: Location) -> Location | None:
    """The checkpoint that release 0.1 left in a network's folder, until it has been converted."""
    snapshot = folder / "checkpoints" / "checkpoint_manager_snapshot.json"
    if not snapshot.is_file():
        return None
    latest = json.loads(snapshot.read_bytes())["latest_checkpoint_result"]
    return snapshot.parent / latest["checkpoint_dir_name"] if latest else None
