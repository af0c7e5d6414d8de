"""From a document's blocks to passages, each of which makes sense when quoted alone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from groundray.data.documents.blocks import CLOSED, QUESTION, Block, Document, squeeze
from groundray.data.documents.cutting import cut, pack, sentence_starts
from groundray.dialogue import Passage

_POINTS_AHEAD = re.compile(r"\b(following|follows?|below|these)\b", re.IGNORECASE)
_ASKS = re.compile(r"(?:Q(?:uestion)? ?\d*[:.]\s*)?([^\n]{1,200}[?\uff1f\u061f])(?:\n|$)")
_ANSWERS = re.compile(r"^A(nswer)?:\s*")
_EMPTY_NAME = re.compile(r"(index|readme|doc(ument)?|file|page|notes?|untitled|scan)?\W*\d*", re.I)
_CODE_LIMITS = 4  # code is of little use in parts, so it may be this many times as long


def split(document: Document, source: str, limit: int) -> Iterator[Passage]:
    stem = squeeze(re.sub(r"[-_]", " ", PurePosixPath(source).stem))
    fallback = None if _EMPTY_NAME.fullmatch(stem) else stem
    for headings, blocks in _sections(list(_with_questions(document.blocks))):
        title = _title(document.title, headings) or fallback
        for text, page in _texts(blocks, limit):
            if any(character.isalnum() for character in text):
                cited = f"{source}#page={page}" if page else source
                yield Passage(text=text, title=title, source=cited)


def _with_questions(blocks: list[Block]) -> Iterator[Block]:
    """A question on a line of its own heads its answer, though it is not marked as a heading."""
    for block, below in pairwise([*blocks, Block("end")]):
        asks = _ASKS.match(block.text) if block.kind == "paragraph" else None
        rest = block.text[asks.end() :] if asks else ""
        answered = rest or below.kind not in ("heading", "end")
        if asks and answered and not sentence_starts(asks[1]):
            yield replace(block, kind="heading", text=asks[1], level=QUESTION)
            if rest:
                yield replace(block, text=rest)
        else:
            yield block


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """Runs of blocks, each with the headings above it."""
    trail: list[Block] = []
    body: list[Block] = []
    unused = False
    for block in [*blocks, Block("end")]:
        if block.kind != "heading" and (block.kind != "end" or block.level > QUESTION):
            if trail and trail[-1].level == QUESTION and block.kind == "paragraph":
                block = replace(block, text=_ANSWERS.sub("", block.text))
            body.append(block)
            continue
        if any(part.text for part in body):
            yield [heading.text for heading in trail], body
            unused = False
        elif unused and block.level <= trail[-1].level:  # it heads nothing, so it is itself text
            yield [heading.text for heading in trail[:-1]], [replace(trail[-1], kind="paragraph")]
            unused = False
        trail, body = [heading for heading in trail if heading.level < block.level], []
        if block.kind == "heading":
            trail.append(block)
            unused = True


def _title(title: str | None, headings: list[str]) -> str:
    """The nearest heading, after those that say what it belongs to: "Plans > Pro > Price"."""
    if title and not (headings and headings[0].casefold() in title.casefold()):
        headings = [title, *headings]
    return " > ".join(dict.fromkeys([*headings[:1], *headings[-2:]]))


def _texts(blocks: list[Block], limit: int) -> Iterator[tuple[str, int | None]]:
    runs: list[list[Block]] = []
    for block in blocks:
        if runs and block.kind in ("item", "row") and runs[-1][0].kind == block.kind:
            runs[-1].append(block)
        else:
            runs.append([block])
    lead = ""
    for run, below in pairwise([*runs, [Block("end")]]):
        first = run[0]
        if first.kind == "paragraph" and _introduces(first.text, below[0]):
            text, lead = f"{lead}\n{first.text}".strip(), ""
            whole = len(text) + sum(len(block.text) + 1 for block in below) <= limit
            start = 0 if whole and below[0].kind != "row" else _last_sentence(text)
            yield from ((part, first.page) for part in cut(text[:start], limit))
            lead = text[start:]
            continue
        room = max(limit - len(lead), limit // 2)
        for page, on_page in groupby(run, lambda block: block.page):
            for part in _parts(first, [block.text for block in on_page], room):
                yield f"{lead}\n{part}".strip("\n"), page
        lead = ""


def _parts(first: Block, texts: list[str], limit: int) -> Iterator[str]:
    if first.kind == "code":
        return pack(first.text.split("\n"), _CODE_LIMITS * limit)
    if first.kind == "row":
        return iter(texts)
    if first.kind == "item":
        pieces = ([text] if len(text) <= 2 * limit else cut(text, limit) for text in texts)
        return pack((piece for item in pieces for piece in item), limit)
    return cut(first.text, limit)


def _introduces(text: str, below: Block) -> bool:
    if below.kind == "end":
        return False
    if text.endswith((":", "\uff1a")):
        return True
    points = not CLOSED.search(text) or _POINTS_AHEAD.search(text, _last_sentence(text))
    return below.kind != "paragraph" and bool(points)


def _last_sentence(text: str) -> int:
    return max(sentence_starts(text), default=0)
