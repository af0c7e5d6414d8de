"""The folder in which a model is built, and from which an interrupted run resumes."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from groundray import storage
from groundray.config import flatten
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.systems.base import System

# Settings that a resumed run may change, since the weights do not depend on them.
_FREE = (
    "decoding.",
    "serving.",
    "replies.",
    "training.checkpoint_minutes",
    "training.cpus_per_worker",
)


def check_destination(out: Path, overwrite: bool) -> None:
    if (out / storage.MANIFEST).is_file() and _is_manifest(out / storage.MANIFEST):
        if not overwrite:
            raise GroundrayError(f"{out} holds a finished model; pass --overwrite to replace it")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise GroundrayError(f"{out} exists and is not a model; choose another --out")


def _is_manifest(path: Path) -> bool:
    try:
        storage.Manifest.model_validate_json(path.read_bytes())
    except ValueError:
        return False
    return True


def describe_run(
    system: System[Any], train: Sequence[Turn], valid: Sequence[Turn]
) -> dict[str, Any]:
    """All that decides the weights."""
    settings = flatten(system.config.model_dump(mode="json"))
    return {
        "the system": system.name,
        "the training data": _digest(train),
        "the validation data": _digest(valid),
        **{key: value for key, value in settings if not key.startswith(_FREE)},
    }


def run_digest(system: System[Any], train: Sequence[Turn]) -> str:
    return hashlib.sha256(json.dumps(describe_run(system, train, [])).encode()).hexdigest()[:8]


def _digest(turns: Sequence[Turn]) -> str:
    digest = hashlib.sha256()
    for turn in turns:
        digest.update(turn.model_dump_json(exclude_defaults=True).encode())
    return f"{len(turns)} turns with checksum {digest.hexdigest()[:12]}"


@contextmanager
def workspace(out: Path, run: dict[str, Any], overwrite: bool) -> Iterator[Path]:
    """Yield the folder to work in. Its subfolder `model` becomes `out` on success."""
    folder = storage.partial_folder(out)
    record = folder / "run.json"
    if folder.exists() and not record.exists() and any(folder.iterdir()):
        raise GroundrayError(f"{folder} is in the way; move it, or choose another --out")
    if not record.exists():
        storage.write_lines(record, [json.dumps(run, indent=2)])
    try:
        with FileLock(folder / "lock", blocking=False):
            _resume_or_restart(folder, run, overwrite)
            (folder / "model").mkdir(exist_ok=True)
            for draft in folder.glob("model/.*.draft"):  # left by a run that was killed
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
            yield folder
            check_destination(out, overwrite)
            storage.replace(folder / "model", out.resolve())
    except Timeout:
        raise GroundrayError(f"another run is training {out}") from None
    shutil.rmtree(folder)


def _resume_or_restart(folder: Path, run: dict[str, Any], overwrite: bool) -> None:
    earlier = json.loads((folder / "run.json").read_text())
    changed = [key for key in earlier | run if earlier.get(key) != run.get(key)]
    if not changed:
        return
    if not overwrite and any(folder.glob("*/history.jsonl")):
        key = changed[0]
        raise GroundrayError(
            f"cannot resume {folder}: {key} was {earlier.get(key)}, and is now {run.get(key)}; "
            "pass --overwrite to start again"
        )
    for part in folder.iterdir():
        if part.is_dir():
            shutil.rmtree(part)
    storage.write_lines(folder / "run.json", [json.dumps(run, indent=2)])
