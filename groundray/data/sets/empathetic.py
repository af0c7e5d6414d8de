"""EmpatheticDialogues, as the tables of EmpatheticIntents. The listener is the assistant."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from groundray.data.sets.exchanges import Row, turn_of
from groundray.dialogue import Turn
from groundray.errors import GroundrayError

COLUMNS = frozenset({"dialog_id", "actor", "text"})


def empathetic_turns(rows: Iterable[Row], name: str) -> Iterator[Turn]:
    """A file is named after the emotion that its speakers were given, which is the turns' style."""
    utterances = (row for row in rows if _actor(row) != "none")  # those are situations
    for dialogue, own in groupby(utterances, key=lambda row: row["dialog_id"].strip()):
        said: list[str] = []
        for row in own:
            if said and _actor(row) == "listener":
                yield from turn_of(dialogue, said, row["text"], kind="empathy", style=name)
            said.append(row["text"])


def _actor(row: Row) -> str:
    if (actor := row["actor"].strip().lower()) not in ("speaker", "listener", "none"):
        raise GroundrayError(f"dialogue {row['dialog_id']}: unknown actor {row['actor']!r}")
    return actor
