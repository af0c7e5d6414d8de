"""A sheet on which people rate replies, and Meena's SSA from the sheets that come back."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from groundray.data.files import Record
from groundray.data.tables import boolean
from groundray.dialogue import Prediction, Turn
from groundray.errors import GroundrayError

RATED = ("sensible", "specific")
Vote = tuple[str, bool, bool] | None  # a reply's number and qualities, or None if it is not rated
_FORMULA = ("=", "+", "-", "@")


def _as_text(cell: str) -> str:
    """A spreadsheet would run it otherwise."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA) else cell


def rating_sheet(turns: Sequence[Turn], predictions: Sequence[Prediction]) -> str:
    sheet = io.StringIO()
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    writer.writerow(["number", "id", "conversation", "reply", *RATED])
    for number, (turn, made) in enumerate(zip(turns, predictions, strict=True), 1):
        if made.reply is None:
            raise GroundrayError(f"{turn.name} has no reply to rate")
        said = "\n".join(f"{message.role}: {message.content}" for message in turn.messages)
        writer.writerow([number, *map(_as_text, (turn.id or "", said, made.reply)), "", ""])
    return sheet.getvalue()


def votes(rows: Iterable[Record]) -> Iterator[Vote]:
    """What makes no sense is not specific either."""
    for place, cells in rows:
        sensible, specific = (boolean(cells.get(name), f"{place}: {name}") for name in RATED)
        if (sensible is None and specific is not None) or (sensible and specific is None):
            raise GroundrayError(f"{place}: only one of sensible and specific is filled in")
        yield (
            None
            if sensible is None
            else (str(cells.get("number")), sensible, bool(sensible and specific))
        )


def ssa(every: Sequence[Vote]) -> dict[str, float]:
    """A reply has a quality if most of its raters say so."""
    by_reply = defaultdict(list)
    for number, *own in filter(None, every):
        by_reply[number].append(own)
    if not by_reply:
        raise GroundrayError("no row is rated: fill in sensible and specific with yes or no")
    majorities = [[fmean(one) > 0.5 for one in zip(*own, strict=True)] for own in by_reply.values()]
    sensibleness, specificity = (100 * fmean(own) for own in zip(*majorities, strict=True))
    return {
        "replies": len(by_reply),
        "unrated_rows": every.count(None),
        "sensibleness": sensibleness,
        "specificity": specificity,
        "ssa": (sensibleness + specificity) / 2,
    }
