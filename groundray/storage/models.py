"""Model folders.

An object store cannot swap folders. There a new model is first staged inside the old one's folder,
and the manifest points to it while the files in their usual places are replaced.
"""

import re
import secrets
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location, Remote
from groundray.storage.cache import fetch
from groundray.storage.files import check_files, replace, write_lines

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SWEEP_TABLE, SWEEP_PROGRESS = "sweep.json", "sweep.partial.json"

_STAGED_VERSION = 2  # so that a reader that knows nothing of staging refuses it
_STAGED = r"^\.staged-[0-9a-f]{16}$"


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Versioned):
    format_version: int = FORMAT_VERSION
    system: str
    config: dict[str, Any]
    files: dict[str, int]  # size by path, so that a partial copy is noticed
    staged: str | None = Field(None, pattern=_STAGED)


def partial_folder(model: Location) -> Location:
    """Where a model is built until it is finished."""
    model = model.resolve()
    return model.with_name(f"{model.name}.partial")


def read_manifest(folder: Location) -> Manifest:
    if not (folder / MANIFEST).is_file():
        if partial_folder(folder).is_dir():
            raise GroundrayError(f"{folder}: training has not finished; run it again to resume")
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such folder"
        raise GroundrayError(f"{folder} is not a model: {cause}")
    while True:
        manifest = _parse_manifest(folder)
        try:
            check_files(folder / (manifest.staged or ""), manifest.files)
            return manifest
        except GroundrayError:
            if _parse_manifest(folder) == manifest:  # otherwise it was replaced just now
                raise


def _parse_manifest(folder: Location) -> Manifest:
    content = (folder / MANIFEST).read_bytes()
    try:
        version = _Versioned.model_validate_json(content).format_version
        if version not in (FORMAT_VERSION, _STAGED_VERSION):
            raise GroundrayError(
                f"{folder} has format {version}, and this groundray reads format "
                f"{FORMAT_VERSION}; upgrade groundray"
            )
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        raise GroundrayError(f"{folder / MANIFEST}: {first_cause(error)}") from None
    if manifest.staged and isinstance(folder, Path):
        raise GroundrayError(f"{folder} was copied half replaced; use {folder / manifest.staged}")
    return manifest


def fetch_part(folder: Location, name: str) -> Path:
    """One of a model's folders, on this machine."""
    if isinstance(folder, Path):
        return folder / name
    while True:
        manifest = read_manifest(folder)
        part = fetch(folder / (manifest.staged or "") / name, slot=folder / name)
        if _parse_manifest(folder) == manifest:
            return part


def write_manifest(folder: Location, manifest: Manifest) -> None:
    unused = set() if manifest.staged else {"staged"}
    write_lines(folder / MANIFEST, [manifest.model_dump_json(indent=2, exclude=unused)])


def update_config(folder: Location, section: str, values: dict[str, Any]) -> None:
    manifest = read_manifest(folder)
    manifest.config[section] |= values
    write_manifest(folder, manifest)


def check_destination(out: Location, overwrite: bool) -> None:
    if _present(out):
        if not overwrite:
            raise GroundrayError(f"{out} holds a finished model; pass --overwrite to replace it")
    elif out.exists() and (
        not out.is_dir() or not all(re.match(_STAGED, entry.name) for entry in out.iterdir())
    ):
        raise GroundrayError(f"{out} exists and is not a model; choose another --out")


def _present(folder: Location) -> Manifest | None:
    if not (folder / MANIFEST).is_file():
        return None
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError:
        return None


def publish_model(model: Path, out: Location) -> None:
    """Make `model` the model at `out`. At every moment, either it or the one before opens there."""
    if isinstance(out, Path):
        replace(model, out.resolve())
        return
    old, new = _present(out), read_manifest(model)

    def upload(folder: Remote) -> None:
        for name in [*new.files, MANIFEST]:
            (folder / name).upload(model / name)

    staged = f".staged-{secrets.token_hex(8)}"
    upload(out / staged)
    pointer = {"format_version": _STAGED_VERSION, "staged": staged}
    write_manifest(out, new.model_copy(update=pointer))
    for name in {SWEEP_TABLE, SWEEP_PROGRESS, *(old.files if old else [])} - new.files.keys():
        if ".." not in name.split("/") and not name.startswith("/") and (out / name).is_file():
            (out / name).remove()
    upload(out)
    for entry in out.iterdir():
        if re.match(_STAGED, entry.name):
            entry.remove()
