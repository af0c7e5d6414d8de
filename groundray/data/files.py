"""Opening a data file, packed or not, and reading it as lines or as JSON."""

import bz2
import codecs
import gzip
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, Any

import ijson

from groundray.errors import GroundrayError
from groundray.locations import Location, StoreError

File = Location | zipfile.Path
Record = tuple[str, dict[str, Any]]  # its place in the file, and its fields

_UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


def plain_name(file: File) -> PurePath:
    """Without the suffix of its compression."""
    name = PurePath(file.name)
    return name.with_suffix("") if name.suffix.lower() in _UNPACKERS else name


def form(file: File) -> str:
    return plain_name(file).suffix.lower()


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    with file.open("rb") as raw:
        unpack = _UNPACKERS.get(file.suffix.lower())
        yield unpack(raw) if unpack else raw


def decode(content: bytes, first_line: int = 1) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise GroundrayError(f"line {line}: not UTF-8; save the file as UTF-8") from None


def read_text(file: File) -> str:
    with opened(file) as stream:
        return decode(stream.read())


def lines(file: File) -> Iterator[str]:
    """With their endings."""
    with opened(file) as stream:
        parts = (part for line in stream for part in line.splitlines(keepends=True))
        yield from (decode(part, number) for number, part in enumerate(parts, 1))


def parse(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise GroundrayError(f"{place}: not valid JSON: {error.msg}") from None


def json_lines(file: File) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines(file), 1):
        if line.strip():
            yield f"line {number}", parse(line.rstrip(), number)


def json_items(file: File) -> Iterator[tuple[str, Any]]:
    """Of a list, or of `{"data": [...]}`, one at a time. Any other value is one item."""
    with opened(file) as stream:
        opening = stream.read(4096)
    start = len(codecs.BOM_UTF8) * opening.startswith(codecs.BOM_UTF8)
    prefix, number = "item" if opening[start:].lstrip().startswith(b"[") else "data.item", 0
    with opened(file) as stream:
        stream.read(start)
        try:
            for number, item in enumerate(ijson.items(stream, prefix, use_float=True), 1):
                yield f"item {number}", item
        except (ijson.JSONError, UnicodeDecodeError) as error:
            parse(read_text(file))  # which names the line
            cause = str(error).splitlines()[0]
            raise GroundrayError(f"item {number + 1}: not valid JSON: {cause}") from None
    if not number and (whole := parse(read_text(file))) not in ([], {"data": []}):
        yield "item 1", whole


@contextmanager
def naming(path: object) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except (GroundrayError, *_DAMAGE) as error:
        raise GroundrayError(f"{path}: {error}") from None
    except OSError as error:
        raise GroundrayError(f"{path}: {error.strerror or error}") from None
