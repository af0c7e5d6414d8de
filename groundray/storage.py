"""Model folders, and writes that land whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from groundray.errors import GroundrayError, first_cause

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SWEEP_TABLE = "sweep.json"


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Versioned):
    format_version: int = FORMAT_VERSION
    system: str
    config: dict[str, Any]
    files: dict[str, int]  # size by path, so that a partial copy is noticed


def partial_folder(model: Path) -> Path:
    """Where a model is built until it is finished."""
    model = model.resolve()
    return model.with_name(f"{model.name}.partial")


def list_files(folder: Path) -> dict[str, int]:
    return {
        path.relative_to(folder).as_posix(): path.stat().st_size
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        if partial_folder(folder).is_dir():
            raise GroundrayError(f"{folder}: training has not finished; run it again to resume")
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such folder"
        raise GroundrayError(f"{folder} is not a model: {cause}")
    content = path.read_bytes()
    try:
        version = _Versioned.model_validate_json(content).format_version
        if version != FORMAT_VERSION:
            raise GroundrayError(
                f"{folder} has format {version}, and this groundray reads format "
                f"{FORMAT_VERSION}; upgrade groundray"
            )
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        raise GroundrayError(f"{path}: {first_cause(error)}") from None
    check_files(folder, manifest.files)
    return manifest


def check_files(folder: Path, files: dict[str, int]) -> None:
    for name, size in files.items():
        if not (folder / name).is_file():
            raise GroundrayError(f"{folder} is incomplete: {name} is missing")
        if (found := (folder / name).stat().st_size) != size:
            raise GroundrayError(f"{folder} is damaged: {name} has {found} bytes, not {size}")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_lines(folder / MANIFEST, [manifest.model_dump_json(indent=2)])


def update_config(folder: Path, section: str, values: dict[str, Any]) -> None:
    manifest = read_manifest(folder)
    manifest.config[section] |= values
    write_manifest(folder, manifest)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with writing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or a folder at. On success it takes the place of `path`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        replace(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


def replace(new: Path, old: Path) -> None:
    if new.is_dir() and old.is_dir():
        # No rename replaces a folder that has files in it.
        retired = old.rename(old.with_name(f".{old.name}.{os.getpid()}.old"))
        new.rename(old)
        shutil.rmtree(retired)
    else:
        new.replace(old)
