"""Results as tables on standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(value) for value in row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_scores(summary: dict[str, Any]) -> None:
    from groundray.metrics.scores import BASELINE_TITLES, METRICS

    columns = [summary, *(summary["baselines"][name] for name in BASELINE_TITLES)]
    rows = [
        [metric.title, *(column.get(name) for column in columns)]
        for name, metric in METRICS.items()
        if any(name in column for column in columns)
    ]
    print_table([f"{summary['turns']} turns", "Model", *BASELINE_TITLES.values()], rows)


def print_sweep(result: dict[str, Any]) -> None:
    from groundray.metrics.scores import BASELINE_TITLES, METRICS

    trials = result["trials"]
    keys = dict.fromkeys(key for trial in trials for key in trial["decoding"])
    varied = [key for key in keys if len({t["decoding"].get(key) for t in trials} - {None}) > 1]
    shown = list(dict.fromkeys(["strategy", *varied]))
    metrics = [name for name in METRICS if name in trials[0]]
    rows = [[*map(t["decoding"].get, shown), *map(t.get, metrics)] for t in trials]
    copying = result["baselines"]["copy_passage"]
    blanks = [None] * (len(shown) - 1)
    rows.append([BASELINE_TITLES["copy_passage"], *blanks, *map(copying.get, metrics)])
    print_table([*shown, *(METRICS[name].title for name in metrics)], rows)
