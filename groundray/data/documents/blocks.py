"""What a document is made of, whatever its format."""

import re
from dataclasses import dataclass, field
from typing import Literal

from groundray.errors import GroundrayError

# Below every real heading: a line that only looks like one, then a question or a defined term.
MINOR, QUESTION = 7, 8

CLOSED = re.compile(r"[.!?…\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u2019)\]»]*$")
# A sentence that opens so means little, or too much, apart from the one before it.
LEANS_BACK = re.compile(
    r"(It|Its|They|Their|This|That|These|Those|However|But|Except|Unless|Otherwise|A:|Answer:)\W"
)


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "paragraph", "item", "row", "code", "end"]  # `end` closes a section
    text: str = ""
    level: int = 0
    page: int | None = None


@dataclass(frozen=True)
class Document:
    blocks: list[Block]
    title: str | None = None
    blank_pages: list[int] = field(default_factory=list)


def decode(content: bytes) -> str:
    return tidy(content.decode("utf-8-sig"))


def tidy(text: str) -> str:
    """One kind of line end, and none of the characters that split a word unseen."""
    if "\0" in text:
        raise GroundrayError("not UTF-8 text; save the file as UTF-8")
    return re.sub("[\u00ad\u200b\u2060\ufeff\x1a]", "", re.sub("\r+\n|\r", "\n", text))


def squeeze(text: str) -> str:
    return " ".join(text.split())
