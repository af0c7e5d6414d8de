"""Filling in the report's template."""

import json
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from groundray import storage
from groundray.dialogue import Grounding, Turn
from groundray.locations import Location
from groundray.metrics.scores import BASELINE_TITLES, METRICS, count
from groundray.report.plots import sweep_plot, threshold_plot
from groundray.systems.base import System

_WORST_TURNS = 20
_WORST_BY = ("rouge_l", "passed", "knowledge_accuracy", "persona_accuracy")


def write_report(
    path: Location,
    names: dict[str, str | None],
    system: System[Any],
    turns: Sequence[Turn],
    predictions: Sequence[Grounding],
    summary: dict[str, Any],
) -> None:
    """`names` says what to call the model, the data, the history and the rival."""
    sweep_table = system.folder and system.folder / storage.SWEEP_TABLE
    sweep = json.loads(sweep_table.read_bytes()) if sweep_table and sweep_table.exists() else None
    threshold = system.persona_threshold()
    worst_by = next((name for name in _WORST_BY if name in summary), None)
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("page.html").render(
        names=names,
        summary=summary,
        titles={name: metric.title for name, metric in METRICS.items()},
        rivals={name: (BASELINE_TITLES | names)[name] for name in summary["baselines"]},
        decoding=system.config.decoding.model_dump(),
        threshold_plot=threshold is not None and threshold_plot(turns, predictions, threshold),
        sweep=sweep,
        sweep_plot=sweep and sweep_plot(sweep),
        worst_by=worst_by,
        worst=_worst(turns, predictions, worst_by) if worst_by else [],
    )
    storage.write_lines(path, [page])


def _worst(
    turns: Sequence[Turn], predictions: Sequence[Grounding], name: str
) -> list[tuple[float, Turn, Grounding]]:
    metric = METRICS[name]
    rows = count(turns, predictions, {name: metric})[name]
    scored = [
        (metric.formula(row), turn, prediction)
        for row, turn, prediction in zip(rows, turns, predictions, strict=True)
        if row is not None
    ]
    return sorted(scored, key=lambda item: item[0])[:_WORST_TURNS]
