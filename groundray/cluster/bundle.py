"""What a job takes to the cluster: this package, and the local files that its command reads.

It is a zip file, because Ray would filter a folder through .gitignore and exclusions of its own.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from groundray.errors import GroundrayError

_PACKAGE = Path(__file__).parents[1]
_MOST_BYTES = 100 * 2**20  # of a request to Ray's dashboard


class Bundle:
    def __init__(self) -> None:
        self.inputs: dict[Path, Path] = {}  # by their names in the job's folder

    def add(self, path: Path, files: Iterable[Path] | None = None) -> str:
        """Add a file or a folder, or only some `files` of it. Returns its name in the job."""
        # The whole path is kept: an index tells documents of one name apart by their folders.
        whole = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        name = Path("inputs", *whole.parts[1:])
        for file in _visible_files(path) if files is None else files:
            self.inputs[name / file.relative_to(path)] = file
        return str(name)

    def write(self, archive: Path) -> None:
        code = {file.relative_to(_PACKAGE.parent): file for file in _visible_files(_PACKAGE)}
        with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as packed:
            for name, file in (code | self.inputs).items():
                if "\\" in str(name) or not _is_text(str(name)):
                    raise GroundrayError(f"{str(file)!r}: Ray cannot unpack this name; rename it")
                packed.write(file, name)
                if archive.stat().st_size > _MOST_BYTES - 2**20:  # leaves room for the index
                    raise GroundrayError(
                        f"with {file}, the job passes the {_MOST_BYTES >> 20} MiB that Ray takes. "
                        "Put large inputs on s3:// or gs://, or in a folder named with --shared"
                    )


def enter_bundle() -> None:
    """Each process of a job does, so that the inputs' names hold: they lie beside the package."""
    os.chdir(_PACKAGE.parent)


def _visible_files(path: Path) -> Iterator[Path]:
    """Links to files count, as a Hugging Face snapshot is made of them."""
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.name.startswith(".") or child.name == "__pycache__":
            continue
        if child.is_file() or (child.is_dir() and not child.is_symlink()):
            yield from _visible_files(child)


def _is_text(name: str) -> bool:
    return name.encode(errors="ignore").decode() == name
