"""Each machine's copies of remote files and folders, renewed when the remote changes."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from groundray.locations import Location, Remote
from groundray.storage.files import download, remove

_KEPT = 2  # another process may be about to open the version before


def fetch(source: Location, slot: Location | None = None) -> Path:
    """A path with the content of `source`. Versions that share a `slot` displace each other."""
    if isinstance(source, Path):
        return source
    home = _home(slot or source)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home.with_suffix(".lock")):
        version = _version(source)
        while not (copy := home / version / source.name).exists():
            if not source.exists():
                return copy
            try:
                download(source, copy)
            except FileNotFoundError:
                if _version(source) == version:
                    raise
            if version != (version := _version(source)):  # the copy may be a mix of two
                remove(copy.parent)
        copy.parent.touch()
        for older in sorted(home.iterdir(), key=os.path.getmtime)[:-_KEPT]:
            remove(older)
    return copy


def forget(source: Location) -> None:
    if isinstance(source, Remote):
        remove(_home(source))
        remove(_home(source).with_suffix(".lock"))


def _home(slot: Location) -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "groundray")
    return Path(os.environ.get("GROUNDRAY_CACHE") or usual).resolve() / _digest(str(slot))


def _version(source: Remote) -> str:
    def described(file: Remote) -> str:
        with suppress(FileNotFoundError):
            return f"{file} {file.version()}"
        return ""

    files = [source] if source.is_file() else [source / name for name in sorted(source.sizes())]
    with ThreadPoolExecutor(8) as requests:
        return _digest("\n".join(requests.map(described, files)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
