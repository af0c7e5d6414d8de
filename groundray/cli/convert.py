import math
from collections.abc import Sequence
from typing import Annotated

import typer

from groundray.cli.options import Place, source, target
from groundray.data.dialogues import split_dialogues
from groundray.data.reading import stream_turns
from groundray.data.spool import Spool
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.progress import console
from groundray.storage import write_lines


def convert(
    sources: Annotated[list[Place], typer.Argument(parser=source, help="Files or folders.")],
    out: Annotated[Place, typer.Option(parser=target, help="The .jsonl file to write.")],
    held_out: Annotated[
        Place | None, typer.Option(parser=target, help="Another, for a tenth of the dialogues.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Take about this many turns of each source.")
    ] = None,
) -> None:
    """Join sets of turns into one file, and split them by dialogue."""
    files = {file: Spool() for file in (out, held_out) if file}
    for file in files:
        if file.exists() or file.suffix != ".jsonl" or out == held_out:
            raise GroundrayError(f"{file}: each output must be a new .jsonl file")
    for place in sources:
        turns: Sequence[Turn] = Spool(stream_turns(place))
        if limit and limit < len(turns):
            turns = split_dialogues(turns, 1, seed=0, limit=limit)[1] or turns
        if held_out:
            turns, held = split_dialogues(turns, 0.1, seed=1, limit=math.inf)
            files[held_out].extend(held)
        files[out].extend(turns)
    for file, turns in files.items():
        write_lines(file, (turn.model_dump_json(exclude_unset=True) for turn in turns))
        console.print(f"{len(turns)} turns")
        print(file)
