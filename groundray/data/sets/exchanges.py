"""What the readers of public sets share."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from groundray.dialogue import Turn
from groundray.errors import GroundrayError

Row = dict[str, str]


def turn_of(dialogue: str, said: Sequence[str], reply: str, **fields: Any) -> Iterator[Turn]:
    """Two speakers take turns, and the user spoke last. A blank question or reply is no turn."""
    roles = ["assistant", "user"] * len(said)
    pairs = zip(roles[-len(said) :], said, strict=True)
    messages = [{"role": role, "content": text.strip()} for role, text in pairs]
    if said[-1].strip() and reply.strip():
        own = {"id": f"{dialogue}/{len(said)}", "dialogue_id": dialogue, "reply": reply.strip()}
        yield Turn.model_validate(own | {"messages": messages, "persona_indices": []} | fields)


def columns(text: str) -> list[str]:
    return [name.strip().lower() for name in next(csv.reader(text[:4096].splitlines()[:1]), [])]


def rows(text: str) -> Iterator[Row]:
    reader = csv.DictReader(io.StringIO(text, newline=""), columns(text))
    try:
        for row in islice(reader, 1, None):
            if None in row or None in row.values():
                raise GroundrayError(f"line {reader.line_num}: not as many cells as the header")
            yield row
    except csv.Error as error:
        raise GroundrayError(f"line {reader.line_num}: {error}") from None
