"""Finding the paragraphs, lists and headings in lines of text that have no markup."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from groundray.data.documents.blocks import (
    CLOSED,
    LEANS_BACK,
    MINOR,
    Block,
    Document,
    decode,
    squeeze,
)

_ITEM = re.compile(r"\s*(?:[-*+\u2013]\s+|[•◦▪●\uf0b7]\s*|(?P<number>\d{1,2}[.)]|\(?[a-z]\))\s+)")
_RULE = re.compile(r"\s*([-=*_~])\1{2,}\s*")
_HASHES = re.compile(r"(#{1,6}) +(.+)")
_UNFINISHED = re.compile(r"(,|\b(the|an?|of|to|in|on|at|by|for|from|with|and|or))$")
_STATES = re.compile(r"\b(is|are|was|were|has|have|can|may|must|will|not?|costs?)\b", re.I)
_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese
_NARROWEST_WRAP, _LONGEST_FRAGMENT = 30, 50


def read_plain(content: bytes) -> Document:
    # An odd part lies between fences.
    parts = re.split(r"(?ms)^```[^\n]*\n(.*?)\n``` *$", decode(content))
    blocks: list[Block] = []
    for number, part in enumerate(parts):
        if number % 2:
            blocks.append(Block("code", part))
            continue
        for run in re.split(r"\n\s*\n", part):
            introduced = bool(blocks) and blocks[-1].text.endswith(":")
            lines = [line for line in run.splitlines() if line.strip()]
            indented = lines and all(line.startswith(("    ", "\t")) for line in lines)
            if introduced and indented and not _ITEM.match(lines[0]):
                blocks.append(Block("code", textwrap.dedent("\n".join(lines))))
            else:
                blocks += run_blocks(lines)
    return Document(list(find_headings(blocks)))


def run_blocks(lines: list[str]) -> list[Block]:
    """The blocks in a run of lines with no gap between them."""
    blocks: list[Block] = []
    wraps = _wraps([squeeze(line) for line in lines])
    margin = 0
    for line, wrapped in zip(lines, wraps, strict=True):
        text, indent = squeeze(line), len(line) - len(line.lstrip())
        last = blocks[-1] if blocks else Block("end")
        goes_on = indent > margin if last.kind == "item" else _leans(last.text, text)
        if rule := _RULE.fullmatch(line):
            if last.kind == "paragraph" and not CLOSED.search(last.text):
                blocks[-1] = Block("heading", last.text, 1 if rule[1] == "=" else 2)
            blocks.append(Block("end", level=MINOR))
        elif hashes := _HASHES.fullmatch(text):
            blocks.append(Block("heading", hashes[2], len(hashes[1])))
        elif item := _ITEM.match(text):
            text = f"{item['number'] or '-'} {text[item.end() :]}"
            if last.kind == "item" and indent > margin + 1:
                blocks[-1] = replace(last, text=f"{last.text}\n  {text}")
            else:
                blocks.append(Block("item", text))
                margin = indent
        elif last.kind in ("item", "paragraph") and (wrapped or goes_on):
            blocks[-1] = replace(last, text=_join(last.text, text))
        elif last.text.endswith(":") and not CLOSED.search(text):
            blocks.append(Block("item", text))  # a list without bullets
            margin = indent
        elif last.kind != "heading" and _is_fragment(text) and _is_fragment(_last_line(last)):
            blocks[-1] = replace(last, text=f"{last.text}\n{text}")  # an address, a timetable
        else:
            blocks.append(Block("paragraph", text))
    return blocks


def find_headings(blocks: Iterable[Block]) -> Iterator[Block]:
    """A few words that state nothing, above a sentence or a list, are its heading."""
    for block, below in pairwise([*blocks, Block("end")]):
        short = block.kind == "paragraph" and "\n" not in block.text and _is_fragment(block.text)
        named = len(block.text.split()) <= 6 and not re.search(r"[:@$€£]|\d\d", block.text)
        if short and named and (below.kind not in ("paragraph", "end") or _is_body(below.text)):
            yield replace(block, kind="heading", level=MINOR)
        else:
            yield block


def _wraps(lines: list[str]) -> list[bool]:
    """For each line, whether it began only because the one above was full."""
    if not lines:
        return []
    width = max(map(_columns, lines))
    prose = any(CLOSED.search(line) or line.endswith(":") for line in lines)
    full, cut = [], []
    for line, below in pairwise(lines):
        room = 0.85 * width - _columns(line) - min(len(below.split()[0]), 20)
        full.append(width >= _NARROWEST_WRAP and room < 1 and not line.endswith(":"))
        unclosed = not CLOSED.search(line) and not line.endswith(":")
        runs_on = prose and (below[0].islower() or (full[-1] and not _ITEM.match(below)))
        cut.append(unclosed and (runs_on or bool(_UNFINISHED.search(line))))
    # Where no sentence runs over a line's end, each line is a fact of its own.
    return [False, *(c or (f and any(cut)) for c, f in zip(cut, full, strict=True))]


def _columns(line: str) -> int:
    return len(line) + len(_UNSPACED.findall(line))


def _leans(above: str, line: str) -> bool:
    return bool(CLOSED.search(above) and LEANS_BACK.match(line)) and not above.endswith("?")


def _join(above: str, line: str) -> str:
    tight = re.search(r"\w-$", above[-2:]) or (_UNSPACED.match(line) and _UNSPACED.match(above[-1]))
    return f"{above}{'' if tight else ' '}{line}"


def _is_body(text: str) -> bool:
    return bool(CLOSED.search(text)) or text.endswith(":") or "\n" in text


def _last_line(block: Block) -> str:
    return block.text.rpartition("\n")[2]


def _is_fragment(line: str) -> bool:
    short = 0 < _columns(line) <= _LONGEST_FRAGMENT
    return short and not (CLOSED.search(line) or line.endswith(":") or _STATES.search(line))
