from typing import Annotated

import typer

from groundray.cli.options import AsJson, Place, source
from groundray.cli.tables import print_json, print_table
from groundray.data.audit import Audit
from groundray.data.reading import stream_turns
from groundray.errors import GroundrayError
from groundray.systems import SYSTEMS

_SHOWN = 20


def check(
    file: Annotated[Place, typer.Argument(parser=source, help="A file or a folder of turns.")],
    valid: Annotated[
        Place | None, typer.Option(parser=source, help="Look for its dialogues among these too.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a file of turns holds, and what is wrong with it."""
    audit, faults = Audit(), list[str]()
    for turn in stream_turns(file, "train" if valid else "valid", faults.append):
        audit.add(turn)
    if not (audit.counts["turns"] or faults):
        raise GroundrayError(f"{file}: the file holds no turns")
    counts = audit.summary(stream_turns(valid) if valid else None)
    if as_json:
        print_json(counts | {"examples": audit.examples, "faults": faults})
    else:
        rows = [
            (k.replace("with_", "with "), n, ", ".join(audit.examples.get(k, [])))
            for k, n in counts.items()
        ]
        print_table([file.name, "Count", "Such as"], rows)
    if faults:
        more = [f"and {len(faults) - _SHOWN} more"] * (len(faults) > _SHOWN)
        raise GroundrayError("\n".join([*(f"{file}: {fault}" for fault in faults[:_SHOWN]), *more]))


def systems(as_json: AsJson = False) -> None:
    """List the systems that can be trained."""
    if as_json:
        print_json([{"name": name, "summary": entry.summary} for name, entry in SYSTEMS.items()])
    else:
        print_table(["System", "What it is"], [(name, e.summary) for name, e in SYSTEMS.items()])
