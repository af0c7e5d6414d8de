"""BlendedSkillTalk, as a table of one dialogue a row."""

import re
from collections.abc import Iterable, Iterator

from groundray.data.sets.exchanges import Row, turn_of
from groundray.dialogue import Turn

COLUMNS = frozenset({"personas", "act_response", "context"})
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_SPEAKER = re.compile(r"^User[12]: ?", re.MULTILINE)


def blended_turns(rows: Iterable[Row], name: str) -> Iterator[Turn]:
    for number, row in enumerate(rows, 1):
        persona = ["".join(parts) for parts in _QUOTED.findall(row["personas"])]
        said = [*filter(str.strip, _SPEAKER.split(row["context"])), row["act_response"]]
        fields = {"persona": persona, "persona_indices": None, "kind": "blended"}
        for place in range(1, len(said)):
            yield from turn_of(f"{name}:{number}", said[:place], said[place], **fields)
