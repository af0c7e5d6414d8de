"""Arguments that several commands share. A parser says whether its place is read or written."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
import yaml

from groundray.errors import GroundrayError
from groundray.locations import Location, location
from groundray.systems import open_model

if TYPE_CHECKING:
    from groundray.systems.base import System

    Place = Location
else:
    Place = type("location", (), {})  # typer takes no unions, and shows this name in --help


def source(text: str) -> Location:
    return location(text)


def target(text: str) -> Location:
    return location(text)


def source_or_name(text: str) -> str:
    """A place that is read, or else the name of a system."""
    return text


def source_and_target(text: str) -> str:
    """As `source_or_name`, but the command also writes into it."""
    return text


def is_input(parameter: Any) -> bool:
    """Of a parameter of the command line, as typer has built it."""
    return parameter.type_descriptor.parameter_info.parser in (
        source,
        source_or_name,
        source_and_target,
    )


def is_output(parameter: Any) -> bool:
    return parameter.type_descriptor.parameter_info.parser in (target, source_and_target)


Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", parser=source_or_name, help="A model folder, or `pretrained`."),
]
ChangedModel = Annotated[
    str, typer.Argument(metavar="MODEL", parser=source_and_target, help="A model folder.")
]
Data = Annotated[
    Place,
    typer.Option("--data", parser=source, help="Turns: JSON lines, JSON, CSV, Excel or Parquet."),
]
Index = Annotated[
    Place | None,
    typer.Option(
        "--index", parser=source, help="Search this index for turns that bring no knowledge."
    ),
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


def open_system(model: str, index: Location | None, assignments: list[str] | None) -> "System[Any]":
    return open_model(model, parse_overrides(assignments) | ({"index": index} if index else {}))
