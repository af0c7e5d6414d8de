"""DailyDialog. A turn's `kind` is the dialogue act of its reply."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from groundray.data.sets.exchanges import turn_of
from groundray.dialogue import Turn
from groundray.errors import GroundrayError

ACTS = ("inform", "question", "directive", "commissive")
LABELS = ("dialogues_act", "dialogues_emotion", "dialogues_topic")
_NUMBERS = {str(number): act for number, act in enumerate(ACTS, 1)}
_SPACED = re.compile(r" (?=[,.!?;:])| (?=\u2019)|(?<=\u2019) ")


def acts_file(name: str) -> str | None:
    match = re.fullmatch(r"dialogues(?:_text)?(.*)", name)
    return match and f"dialogues_act{match[1]}"


def daily_turns(text: str, acts: str, name: str) -> Iterator[Turn]:
    lines = (content.strip().split("\n") for content in (text, acts))
    for number, (line, labels) in enumerate(zip_longest(*lines, fillvalue=""), 1):
        said = [_SPACED.sub("", part).strip() for part in line.split("__eou__") if part.strip()]
        kinds = [_NUMBERS.get(label) for label in labels.split()]
        if len(kinds) != len(said) or None in kinds:
            raise GroundrayError(f"line {number}: expected an act from 1 to 4 for each utterance")
        for place in range(1, len(said)):
            yield from turn_of(f"{name}-{number}", said[:place], said[place], kind=kinds[place])
