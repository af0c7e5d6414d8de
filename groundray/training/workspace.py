"""The folder in which a model is built, and from which an interrupted run resumes."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from groundray import storage
from groundray.errors import GroundrayError
from groundray.locations import Location, Remote
from groundray.training.checkpoints import Claim, deepspeed_checkpoint
from groundray.training.identity import Identity

_RECORD = "run.json"
_FORMAT_VERSION = 2  # the record of format 1 has no such field


@dataclass(frozen=True)
class Workspace:
    folder: Location
    model: Path  # the finished parts, on this machine
    logs: Location
    claim: Claim

    def recover(self, part: str) -> bool:
        """Whether an earlier run finished this part, which is then in `model`."""
        kept = self.folder / "model" / part
        if not storage.is_whole(kept):
            return False
        if isinstance(kept, Remote):
            storage.download(kept, self.model / part)
        return True

    def adopt(self, part: str, export: Location) -> None:
        if isinstance(export, Remote):
            storage.download(export, self.model / part)
        else:
            export.rename(self.model / part)

    def finish(self, part: str) -> None:
        self.claim.check()
        if isinstance(kept := self.folder / "model" / part, Remote):
            storage.remove(kept)
            storage.upload(self.model / part, kept)
        for entry in storage.entries(self.folder / part):
            if entry.name != "history.jsonl":
                storage.remove(entry)


def model_folder(out: Location, scratch: Path) -> Path:
    folder = storage.partial_folder(out)
    return (folder if isinstance(folder, Path) else scratch) / "model"


def begun_unsharded(out: Location, run: Identity) -> bool:
    """Release 0.1 tokenised all turns together, which decided the examples that it drew."""
    record = storage.partial_folder(out) / _RECORD
    earlier = json.loads(record.read_bytes()) if record.is_file() else None
    return earlier is not None and "format_version" not in earlier and not _change(record, run)


@contextmanager
def workspace(out: Location, model: Path, run: Identity, overwrite: bool) -> Iterator[Workspace]:
    """On success `model` becomes `out`."""
    folder = storage.partial_folder(out)
    record = folder / _RECORD
    if not record.exists():
        if folder.is_file() or storage.entries(folder):
            raise GroundrayError(f"{folder} is in the way; move it, or choose another --out")
        _write_record(record, run)
    lock = FileLock(folder / "lock", blocking=False) if isinstance(folder, Path) else nullcontext()
    try:
        with lock:
            _resume_or_restart(folder, run, overwrite)
            claim = Claim.take(folder)
            model.mkdir(exist_ok=True)
            for draft in model.glob(".*.draft"):  # left by a run that was killed
                storage.remove(draft)
            started = json.loads(record.read_bytes()).get("started", "resumed")
            logs = folder.with_name(f"{out.resolve().name}.logs") / started
            yield Workspace(folder, model, logs, claim)
            claim.check()
            storage.check_destination(out, overwrite)
            storage.publish_model(model, out)
    except Timeout:
        raise GroundrayError(f"another run is training {out}") from None
    storage.remove(folder)


def _resume_or_restart(folder: Location, run: Identity, overwrite: bool) -> None:
    if not (change := _change(folder / _RECORD, run)):
        return
    parts = [entry for entry in storage.entries(folder) if entry.is_dir()]
    if not overwrite and any((part / "history.jsonl").exists() for part in parts):
        raise GroundrayError(f"cannot resume {folder}: {change}; pass --overwrite to start again")
    for part in parts:
        storage.remove(part)
    _write_record(folder / _RECORD, run)


def _change(record: Location, run: Identity) -> str | None:
    earlier: dict[str, Any] = json.loads(record.read_bytes())
    if (version := earlier.pop("format_version", 1)) > _FORMAT_VERSION:
        raise GroundrayError(f"{record.parent} has format {version}; upgrade groundray")
    earlier.pop("started", None)
    parts = (entry for entry in storage.entries(record.parent) if entry.is_dir())
    return run.change(earlier, elastic=version > 1 or not any(map(deepspeed_checkpoint, parts)))


def _write_record(record: Location, run: Identity) -> None:
    started = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    fields = {"format_version": _FORMAT_VERSION, "started": started} | run.values
    storage.write_lines(record, [json.dumps(fields, indent=2)])
