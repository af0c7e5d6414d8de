"""EmpatheticDialogues, as the tables of EmpatheticIntents. The listener is the assistant."""

from collections.abc import Iterator
from itertools import groupby

from groundray.data.sets.exchanges import rows, turn_of
from groundray.dialogue import Turn

HEADER = "Dialog_ID,Type,Actor,Text,Label"


def empathetic_turns(text: str, name: str) -> Iterator[Turn]:
    utterances = (row for row in rows(text) if row["Type"] == "utterance")
    for dialogue, own in groupby(utterances, key=lambda row: row["Dialog_ID"]):
        said: list[str] = []
        for row in own:
            if said and row["Actor"] == "listener":
                yield from turn_of(dialogue, said, row["Text"], kind="empathy")
            said.append(row["Text"])
