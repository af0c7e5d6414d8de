"""Results as tables on standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

_SHOWN_FAILURES = 20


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

    def estimate(name: str) -> str:
        interval = summary["intervals"].get(name)
        return f"{summary[name]:.2f}" + (" [{:.1f}, {:.1f}]".format(*interval) if interval else "")

    def lead(name: str) -> str | None:
        gap = summary["differences"]["against"].get(name)
        return gap and "{difference:+.2f} [{low:+.1f}, {high:+.1f}] p={p:.3f}".format(**gap)

    rivals = summary["baselines"]
    compared = "against" in rivals
    rows = [
        [metric.title, estimate(name), *(rival.get(name) for rival in rivals.values())]
        + ([lead(name)] if compared else [])
        for name, metric in METRICS.items()
        if name in summary
    ]
    size = f", {summary['candidates']} candidates" if "candidates" in summary else ""
    titles = (title for name, title in BASELINE_TITLES.items() if name in rivals)
    header = [f"{summary['turns']} turns{size}", "Model [95%]", *titles]
    print_table(header + (["Other", "Model - other"] if compared else []), rows)
    if kinds := summary["kinds"]:
        shown = [name for name in METRICS if any(name in row for row in kinds.values())]
        print()
        print_table(
            ["Kind", "Turns", *(METRICS[name].title for name in shown)],
            [[kind, row["turns"], *map(row.get, shown)] for kind, row in kinds.items()],
        )
    if failures := summary["failures"][:_SHOWN_FAILURES]:
        print()
        print_table(
            [f"Failed ({len(summary['failures'])})", "Why", "Reply"],
            [[one["id"], "; ".join(one["faults"]), one["reply"]] for one in failures],
        )


def print_sweep(result: dict[str, Any]) -> None:
    from groundray.metrics.scores import BASELINE_TITLES, METRICS

    trials = result["trials"]
    shown = list(dict.fromkeys(["strategy", *result["varied"]]))
    metrics = [name for name in METRICS if name in trials[0]]
    rows = [[*map(t["decoding"].get, shown), *map(t.get, metrics)] for t in trials]
    copying = result["baselines"]["copy_passage"]
    blanks = [None] * (len(shown) - 1)
    rows.append(["The best, alone", *blanks, *map(result["served"].get, metrics)])
    rows.append([BASELINE_TITLES["copy_passage"], *blanks, *map(copying.get, metrics)])
    print_table([*shown, *(METRICS[name].title for name in metrics)], rows)
