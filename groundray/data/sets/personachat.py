"""PersonaChat and ConvAI2, in ParlAI's text format. The persona is the answering speaker's."""

import re
from collections.abc import Iterator

from groundray.data.sets.exchanges import turn_of
from groundray.dialogue import Turn
from groundray.errors import GroundrayError

_LINE = re.compile(r"(\d+) (?:(?:your|partner's) persona: (.*)|([^\t]*\t.*))")


def personachat_turns(text: str, name: str) -> Iterator[Turn]:
    dialogue, persona, said = "", list[str](), list[str]()
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        if not (found := _LINE.fullmatch(line)):
            raise GroundrayError(
                f"line {number}: a .txt file is read in ParlAI's format, as `1 question<TAB>reply`"
            )
        if found[1] == "1":
            dialogue, persona, said = f"{name}:{number}", [], []
        if found[3] is None:
            persona.append(found[2])
            continue
        question, reply, _, candidates = [*found[3].split("\t"), "", ""][:4]
        given = {"candidates": candidates.split("|")} if candidates else {}
        fields = {"persona": persona, "persona_indices": None, "kind": "persona"} | given
        yield from turn_of(dialogue, [*said, question], reply, **fields)
        said += [question, reply]
