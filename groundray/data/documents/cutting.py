"""Cutting a long text where a reader would."""

import re
from collections.abc import Iterable, Iterator

from groundray.data.documents.blocks import LEANS_BACK

_STOP = re.compile(r"[.!?…\u061f\u0964][\"'\u201d\u2019)\]»]*\s+|[\u3002\uff01\uff1f]|\n")
_ABBREVIATION = re.compile(
    r"(\b([A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|No|Fig|vs|approx|incl|e\.g|i\.e)|(^|\n)\s*\d+)\.$"
)


def sentence_starts(text: str) -> list[int]:
    """Where each sentence but the first begins."""
    return [
        stop.end()
        for stop in _STOP.finditer(text)
        if stop.end() < len(text)
        and (
            "\n" in stop[0]
            or not (
                text[stop.end()].islower()
                or _ABBREVIATION.search(text, max(stop.start() - 8, 0), stop.start() + 1)
            )
        )
    ]


def cut(text: str, limit: int) -> Iterator[str]:
    """Runs of whole sentences. Only one of more than twice the limit is itself cut."""
    start = 0
    while len(text) - start > limit:
        window = text[start : start + 2 * limit + 1]
        starts = sentence_starts(window)
        clean = [at for at in starts if not LEANS_BACK.match(window, at)]
        fitting = [at for at in clean if at <= limit] or [at for at in starts if at <= limit]
        if starts:
            length = fitting[-1] if fitting else starts[0]
        elif len(window) > 2 * limit:
            length = window.rfind(" ", 0, limit) + 1 or limit
        else:
            break
        yield window[:length].strip()
        start += length
    yield text[start:].strip()


def pack(lines: Iterable[str], limit: int) -> Iterator[str]:
    """As many whole lines together as fit."""
    run: list[str] = []
    length = 0
    for line in lines:
        if run and length + len(line) > limit:
            yield "\n".join(run)
            run, length = [], 0
        run.append(line)
        length += len(line) + 1
    yield "\n".join(run)
