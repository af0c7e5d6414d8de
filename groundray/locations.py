"""Where things are kept: a path, or a URL in an object store that answers to the same calls."""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal

from groundray.errors import GroundrayError

_SCHEMES = ("s3", "gs")
_BLOCK = 8 << 20


class StoreError(GroundrayError):
    """An object store failed or refused, which it may not do the next time."""


@cache
def _file_system(root: str) -> Any:
    from pyarrow import fs

    # Without a limit, Google's client keeps trying an unreachable store for 15 minutes.
    options = "?retry_limit_seconds=30" if root.startswith("gs:") else ""
    return fs.FileSystem.from_uri(root + options)[0]


@dataclass(frozen=True)
class Remote:
    """An object, or all those under a prefix. Each process finds its own credentials."""

    scheme: str
    key: PurePosixPath  # the bucket comes first

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def __truediv__(self, name: str) -> "Remote":
        return Remote(self.scheme, self.key / name)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def parent(self) -> "Remote":
        return Remote(self.scheme, self.key.parent)

    def with_name(self, name: str) -> "Remote":
        if len(self.key.parts) == 1:
            raise GroundrayError(f"{self} is a whole bucket; name a folder in it")
        return self.parent / name

    def resolve(self) -> "Remote":
        return self

    def exists(self) -> bool:
        return self._kind() != "NotFound"

    def is_file(self) -> bool:
        return self._kind() == "File"

    def is_dir(self) -> bool:
        return self._kind() == "Directory"

    def iterdir(self) -> Iterator["Remote"]:
        return (self / entry.base_name for entry in self._entries(recursive=False))

    def sizes(self) -> dict[str, int]:
        """Of all the files below it."""
        files = (entry for entry in self._entries(recursive=True) if entry.is_file)
        return {file.path.removeprefix(f"{self.key}/"): file.size for file in files}

    def version(self) -> str:
        """Changes whenever the file does: it holds the store's entity tag."""
        with self._store() as store, store.open_input_stream(str(self.key), None) as file:
            return repr(sorted(file.metadata().items()))

    @contextmanager
    def open(self, mode: Literal["rb"]) -> Iterator[BinaryIO]:
        with self._store() as store:
            file = store.open_input_file(str(self.key))
        with io.BufferedReader(file, _BLOCK) as buffered:
            yield buffered

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def download(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.open("rb") as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, _BLOCK)

    def upload(self, path: Path) -> None:
        """The object appears when all of it has arrived."""
        from pyarrow import fs

        # One call into Arrow, so that Ctrl-C cannot come between two blocks and close the stream.
        with self._store() as store:
            fs.copy_files(str(path), str(self.key), fs.LocalFileSystem(), store, chunk_size=_BLOCK)

    def remove(self) -> None:
        with self._store() as store, suppress(FileNotFoundError):
            (store.delete_dir if self.is_dir() else store.delete_file)(str(self.key))

    def _kind(self) -> str:
        with self._store() as store:
            return str(store.get_file_info(str(self.key)).type.name)

    def _entries(self, recursive: bool) -> list[Any]:
        from pyarrow.fs import FileSelector

        with self._store() as store:
            return list(store.get_file_info(FileSelector(str(self.key), True, recursive)))

    @contextmanager
    def _store(self) -> Iterator[Any]:
        try:
            yield _file_system(f"{self.scheme}://{self.key.parts[0]}")
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from None
        except (OSError, ValueError) as error:
            raise StoreError(f"{self}: {error}") from None


Location = Path | Remote


def location(given: str | os.PathLike[str] | Remote) -> Location:
    if isinstance(given, Remote):
        return given
    if not (url := re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", os.fspath(given))):
        return Path(given)
    scheme, key = url[1].lower(), PurePosixPath(url[2].lstrip("/"))
    if scheme not in _SCHEMES:
        raise GroundrayError(f"cannot use {scheme}://; give a path, or an s3:// or gs:// URL")
    # The URL is not repeated here, and never reaches a log, in case it holds a key.
    if not key.parts or re.search("[:@]", key.parts[0]) or "?" in url[2] or ".." in key.parts:
        raise GroundrayError(
            f"expected {scheme}://BUCKET/PATH; keys and endpoints come from the environment"
        )
    return Remote(scheme, key)
