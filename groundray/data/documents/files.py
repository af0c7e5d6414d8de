"""Which files to read, and the name that each is cited by."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from groundray.errors import GroundrayError


class File(NamedTuple):
    path: Path
    source: str


def find_files(
    paths: Sequence[Path], suffixes: Collection[str], leave_out: Path | None
) -> tuple[list[File], list[tuple[Path, str]]]:
    """The files to read, and those that are skipped, with the reason."""
    found: list[tuple[Path, Path]] = []  # with the folder that its name is relative to
    skipped = []
    for given in paths:
        if not given.exists():
            raise GroundrayError(f"{given}: no such file or folder")
        if not given.is_dir():
            found.append((given, given.parent))
            continue
        for path in _walk(given, leave_out and leave_out.resolve()):
            if path.is_symlink() and not (path.is_file() and _within(path, given)):
                skipped.append((path, "link not followed"))
            else:
                found.append((path, given))
    chosen: dict[Path, tuple[Path, Path]] = {}
    for path, folder in sorted(found, key=lambda pair: pair[0].is_symlink()):
        if path.suffix.lower() not in suffixes or not path.is_file():
            skipped.append((path, "unsupported format"))
        elif path.resolve() in chosen:
            skipped.append((path, "read already"))
        else:
            chosen[path.resolve()] = path, folder
    sources = _distinct_names(list(chosen.values()))
    files = [File(path, source) for (path, _), source in zip(chosen.values(), sources, strict=True)]
    return sorted(files, key=lambda file: file.source), skipped


def _walk(folder: Path, leave_out: Path | None) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_symlink() or not path.is_dir():
            yield path
        elif path.resolve() != leave_out:
            yield from _walk(path, leave_out)


def _within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _distinct_names(files: list[tuple[Path, Path]]) -> list[str]:
    """Names that clash take on the names of the folders above them, as few as will do."""
    above = [list(folder.resolve().parts[1:]) for _, folder in files]
    names = [path.relative_to(folder).as_posix() for path, folder in files]
    while True:
        counts = Counter(unicodedata.normalize("NFC", name) for name in names)
        clashing = [i for i, n in enumerate(names) if counts[unicodedata.normalize("NFC", n)] > 1]
        if not clashing:
            return list(counts)
        if not any(above[i] for i in clashing):
            raise GroundrayError(f"{files[clashing[0]][0]}: another file has this name; rename one")
        for i in clashing:
            if above[i]:
                names[i] = f"{above[i].pop()}/{names[i]}"
