"""Files and folders to passages. What is left out is named, and a fault stops the run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from groundray.data.documents.files import File, find_files
from groundray.data.documents.html import read_html
from groundray.data.documents.jsonl import read_jsonl
from groundray.data.documents.markdown import read_markdown
from groundray.data.documents.pdf import read_pdf
from groundray.data.documents.plain import read_plain
from groundray.data.documents.splitting import split
from groundray.dialogue import Passage
from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location, Remote
from groundray.progress import progress_bar
from groundray.storage import fetch

logger = logging.getLogger(__name__)

_READERS = {
    ".txt": read_plain,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
    ".pdf": read_pdf,
}
SUFFIXES = [*_READERS, ".jsonl", ".ndjson"]


def read_documents(
    paths: Sequence[Location], characters: int = 500, leave_out: Location | None = None
) -> list[Passage]:
    """The passages of every file, of about `characters` at most, in the order of their sources."""
    copies = [_local(path) for path in paths]
    files, skipped = find_files(copies, SUFFIXES, _among(leave_out, paths, copies))
    passages = []
    with progress_bar("Reading", len(files)) as bar:
        for done, file in enumerate(files, 1):
            if found := _read(file, characters):
                passages += found
            else:
                scanned = file.path.suffix.lower() == ".pdf"
                skipped.append((file.path, "no text (a scan needs OCR)" if scanned else "no text"))
            bar.update(done)
    for path, reason in skipped:
        logger.warning("skipped %s: %s", path, reason)
    if not passages:
        places = ", ".join(map(str, paths))
        raise GroundrayError(f"no text in {places}; the formats are {', '.join(SUFFIXES)}")
    return passages


def _local(place: Location) -> Path:
    if not place.exists():
        raise GroundrayError(f"{place}: no such file or folder")
    return fetch(place)


def _among(folder: Location | None, places: Sequence[Location], copies: list[Path]) -> Path | None:
    """Where a remote folder lies within the copies of `places`."""
    if not isinstance(folder, Remote):
        return folder
    for place, copy in zip(places, copies, strict=True):
        if isinstance(place, Remote) and folder.key.is_relative_to(place.key):
            return copy / folder.key.relative_to(place.key)
    return None


def _read(file: File, characters: int) -> list[Passage]:
    try:
        content = file.path.read_bytes()
        if (reader := _READERS.get(file.path.suffix.lower())) is None:
            return read_jsonl(content, file.source)
        document = reader(content)
        if document.blocks and document.blank_pages:
            pages = ", ".join(map(str, document.blank_pages))
            logger.warning("%s: pages with no text: %s", file.path, pages)
        return list(split(document, file.source, characters))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line}: not {error.encoding.upper()}; save the file as UTF-8"
    except ValidationError as error:
        cause = first_cause(error)
    except RecursionError:
        cause = "it is nested too deeply"
    except OSError as error:
        cause = str(error.strerror)
    except GroundrayError as error:
        cause = str(error)
    raise GroundrayError(f"{file.path}: {cause}")
