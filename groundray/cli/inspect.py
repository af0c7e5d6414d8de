from typing import Annotated

import typer

from groundray.cli.options import AsJson, Place, source
from groundray.cli.tables import print_json, print_table
from groundray.data.dialogues import group_dialogues
from groundray.data.reading import read_turns
from groundray.systems import SYSTEMS


def check(
    file: Annotated[Place, typer.Argument(parser=source, help="Turns: a .jsonl or a FoCus file.")],
    as_json: AsJson = False,
) -> None:
    """Say what a file of turns holds, or what is wrong with it."""
    turns = read_turns(file)
    counts = {
        "turns": len(turns),
        "dialogues": len(group_dialogues(turns)),
        "with_knowledge": sum(bool(turn.knowledge) for turn in turns),
        "with_persona": sum(bool(turn.persona) for turn in turns),
        "with_reply": sum(bool(turn.reply) for turn in turns),
        "with_knowledge_index": sum(turn.knowledge_index is not None for turn in turns),
        "with_persona_indices": sum(turn.persona_indices is not None for turn in turns),
    }
    if as_json:
        print_json(counts)
    else:
        print_table([file.name, "Count"], [(k.replace("_", " ", 1), n) for k, n in counts.items()])


def systems(as_json: AsJson = False) -> None:
    """List the systems that can be trained."""
    if as_json:
        print_json([{"name": name, "summary": entry.summary} for name, entry in SYSTEMS.items()])
    else:
        print_table(["System", "What it is"], [(name, e.summary) for name, e in SYSTEMS.items()])
