"""An index on disk: a manifest, and the one folder of data that it names.

New data is written beside the old, so replacing the manifest swaps the index in a single rename.
"""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from groundray.config import BaseConfig
from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location, Remote
from groundray.settings import Settings
from groundray.storage import check_files, download, write_lines

FORMAT_VERSION = 1
MANIFEST = "index.json"
PASSAGES, VECTORS, WORDS, ENCODER = "passages.arrow", "vectors.npy", "bm25", "encoder"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_DATA = "^data-[0-9a-f]{16}$"
_LOCK = ".lock"


class IndexConfig(Settings):
    encoder: BaseConfig = BaseConfig(base=DEFAULT_ENCODER, max_tokens=256)
    passage_characters: int = Field(500, ge=50)
    exact: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"


class _Header(BaseModel):
    kind: Literal["groundray-index"]
    format_version: int


class IndexManifest(_Header):
    kind: Literal["groundray-index"] = "groundray-index"
    format_version: int = FORMAT_VERSION
    config: IndexConfig
    encoder_revision: str  # the hub's commit, or a digest of a local folder's files
    passages: int
    data: str = Field(pattern=_DATA)
    files: dict[str, int]  # size by path, so that a partial copy is noticed

    @property
    def encoder(self) -> str:
        return self.config.encoder.base


def read_index_manifest(folder: Location) -> IndexManifest:
    while True:
        content = _current_format(folder)
        try:
            manifest = IndexManifest.model_validate_json(content)
            check_files(folder, manifest.files)
            return manifest
        except ValidationError as error:
            raise GroundrayError(f"{folder} is damaged: {MANIFEST}: {first_cause(error)}") from None
        except (GroundrayError, FileNotFoundError):
            if _current_format(folder) == content:  # otherwise it was swapped just now
                raise


def _current_format(folder: Location) -> bytes:
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such folder"
        raise GroundrayError(f"{folder} is not an index: {cause}")
    content = (folder / MANIFEST).read_bytes()
    try:
        version = _Header.model_validate_json(content).format_version
    except ValidationError as error:
        cause = f"{MANIFEST}: {first_cause(error)}"
        raise GroundrayError(f"{folder} is not an index, or is damaged: {cause}") from None
    if version != FORMAT_VERSION:
        raise GroundrayError(
            f"{folder} has format {version}, and this groundray reads format "
            f"{FORMAT_VERSION}; upgrade groundray"
        )
    return content


def check_writable(folder: Location) -> None:
    """Only an index is replaced, or what a first run that was killed left of one."""
    if (folder / MANIFEST).exists():
        _current_format(folder)
    elif folder.exists() and not (folder.is_dir() and all(map(_is_leftover, folder.iterdir()))):
        raise GroundrayError(f"{folder} exists and is not an index; choose another --out")


def _is_leftover(path: Location) -> bool:
    return path.name.startswith((_LOCK, f".{MANIFEST}.")) or bool(re.match(_DATA, path.name))


@contextmanager
def new_data(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill and `publish`. Unless it is published, the index stays as it was."""
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    data = folder / f"data-{secrets.token_hex(8)}"
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise GroundrayError(f"{folder} is being written by another run") from None
    with lock:
        try:
            data.mkdir()
            yield data
        finally:
            named = ""
            with suppress(FileNotFoundError):
                named = (folder / MANIFEST).read_text(encoding="utf-8")
            for path in folder.iterdir():
                if re.match(_DATA, path.name) and path.name not in named:
                    shutil.rmtree(path, ignore_errors=True)


@contextmanager
def local_copy(folder: Location) -> Iterator[Path]:
    """Yield a folder to build in. A remote index then follows it, the manifest last."""
    if not isinstance(folder, Remote):
        yield folder
        return
    check_writable(folder)
    with tempfile.TemporaryDirectory() as scratch:
        copy, old = Path(scratch), None
        with suppress(FileNotFoundError, ValidationError):
            old = IndexManifest.model_validate_json((folder / MANIFEST).read_bytes())
        if old:
            download(folder / old.data, copy / old.data)
            publish(copy, old)
        yield copy
        for name in [*read_index_manifest(copy).files, MANIFEST]:
            (folder / name).upload(copy / name)
    if old:  # any other data may be that of a run that is still writing
        (folder / old.data).remove()


def publish(folder: Path, manifest: IndexManifest) -> None:
    write_lines(folder / MANIFEST, [manifest.model_dump_json(indent=2)])
