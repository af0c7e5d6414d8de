"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import yaml

from groundray.errors import GroundrayError
from groundray.systems import open_model

if TYPE_CHECKING:
    from groundray.systems.base import System

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder, or `pretrained`.")]
Data = Annotated[Path, typer.Option("--data", help="Turns: a .jsonl or a FoCus file.")]
Index = Annotated[
    Path | None,
    typer.Option("--index", help="Search this index for turns that bring no knowledge."),
]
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


def open_system(model: str, index: Path | None, assignments: list[str] | None) -> "System[Any]":
    return open_model(model, parse_overrides(assignments) | ({"index": index} if index else {}))
