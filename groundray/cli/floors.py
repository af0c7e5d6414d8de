"""Scores that a run must reach, or exit with status 1."""

from typing import Annotated, Any

import typer

from groundray.errors import GroundrayError

Floors = Annotated[
    list[str] | None,
    typer.Option(
        "--fail-under",
        metavar="[METRIC=]SCORE",
        help="Exit with status 1 below this score. The metric is `passed` unless named.",
    ),
]


def parse_floors(given: list[str] | None) -> dict[str, float]:
    from groundray.metrics.scores import METRICS

    floors = {}
    for text in given or []:
        name, _, score = text.rpartition("=")
        name = name.strip() or "passed"
        if name not in METRICS:
            raise GroundrayError(
                f"--fail-under: no metric {name!r}; choose from {', '.join(METRICS)}"
            )
        try:
            floors[name] = float(score)
        except ValueError:
            raise GroundrayError(f"--fail-under takes [METRIC=]SCORE, not {text!r}") from None
    return floors


def enforce(floors: dict[str, float], summary: dict[str, Any]) -> None:
    for name, floor in floors.items():
        if name not in summary:
            raise GroundrayError(f"--fail-under: no turn has the label that {name} needs")
        if not summary[name] >= floor:
            raise GroundrayError(f"{name} is {summary[name]:.1f}, under {floor:g}")
