"""Files and folders that land whole or not at all, on a disk or in an object store."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from groundray.errors import GroundrayError
from groundray.locations import Location, Remote


def entries(folder: Location) -> list[Location]:
    return list(folder.iterdir()) if folder.is_dir() else []


def list_files(folder: Location) -> dict[str, int]:
    if isinstance(folder, Remote):
        return folder.sizes()
    return {
        path.relative_to(folder).as_posix(): path.stat().st_size
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def check_files(folder: Location, files: dict[str, int]) -> None:
    if isinstance(folder, Remote):
        found = folder.sizes()
    else:
        found = {n: (folder / n).stat().st_size for n in files if (folder / n).is_file()}
    for name, size in files.items():
        if name not in found:
            raise GroundrayError(f"{folder} is incomplete: {name} is missing")
        if found[name] != size:
            raise GroundrayError(f"{folder} is damaged: {name} has {found[name]} bytes, not {size}")


def write_lines(place: Location, lines: Iterable[str]) -> None:
    with writing(place) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


@contextmanager
def writing(place: Location) -> Iterator[Path]:
    """Yield a path to write a file or a folder at. On success it goes to `place`."""
    if isinstance(place, Remote):
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, "draft")
            upload(Path(scratch, "draft"), place)
        return
    path = place.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        replace(draft, path)
    finally:
        remove(draft)


def replace(new: Path, old: Path) -> None:
    if new.is_dir() and old.is_dir():
        # No rename replaces a folder that has files in it.
        retired = old.rename(old.with_name(f".{old.name}.{os.getpid()}.old"))
        new.rename(old)
        shutil.rmtree(retired)
    else:
        new.replace(old)


def upload(path: Path, remote: Remote) -> None:
    """A store cannot rename a folder, so a seal beside it says when it `is_whole`."""
    if path.is_file():
        remote.upload(path)
        return
    for name in list_files(path):
        (remote / name).upload(path / name)
    write_lines(_seal(remote), [])


def download(remote: Remote, path: Path) -> None:
    with writing(path) as draft:
        if remote.is_file():
            remote.download(draft)
            return
        draft.mkdir()
        for name in remote.sizes():
            if not (draft / name).resolve().is_relative_to(draft):
                raise GroundrayError(f"{remote}: {name!r} cannot be the name of a file")
            (remote / name).download(draft / name)


def is_whole(folder: Location) -> bool:
    """Whether `writing` or `upload` has finished this folder."""
    return (_seal(folder) if isinstance(folder, Remote) else folder).exists()


def remove(place: Location) -> None:
    if isinstance(place, Remote):
        _seal(place).remove()
        place.remove()
    elif place.is_dir():
        shutil.rmtree(place, ignore_errors=True)
    else:
        place.unlink(missing_ok=True)


def _seal(folder: Remote) -> Remote:
    return folder.with_name(f".{folder.name}.whole")
