"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from groundray.errors import GroundrayError

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder.")]
Data = Annotated[Path, typer.Option("--data", help="Turns: a .jsonl or a FoCus file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Address = Annotated[
    str | None, typer.Option(help="Join this Ray cluster instead of starting a local one.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting: decoding.beam_size=4."),
]


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise GroundrayError(f"--set takes KEY=VALUE, not {assignment!r}")
        try:
            overrides[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise GroundrayError(f"--set {key}: cannot read the value {value!r}") from None
    return overrides
