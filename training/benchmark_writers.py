"""Trains the survey's systems that write replies, and scores them and their ablations.

python training/benchmark_writers.py SETS --out FOLDER [--only NAME]... [--no-score]

SETS holds focus/, topical-chat/, empathetic-dialogues/, personachat/ and dailydialog/. Models that
are already in FOLDER are not trained again.
"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from writer_runs import RUNS, data, placed

from groundray.cli.options import Overrides, parse_overrides
from groundray.cluster.session import ray_session
from groundray.storage import MANIFEST
from groundray.systems import new_system


def main(
    sets: Path,
    out: Annotated[Path, typer.Option()],
    only: Annotated[list[str] | None, typer.Option(help=", ".join(RUNS))] = None,
    score: bool = True,
    overrides: Overrides = None,
) -> None:
    runs = {name: RUNS[name] for name in only or RUNS}
    if missing := [name for name in runs if not (out / name / MANIFEST).exists()]:
        with ray_session() as cluster:
            from groundray.training.run import train_system

            for name in missing:
                settings = placed(runs[name].settings, sets, out) | parse_overrides(overrides)
                system, (train, _) = (
                    new_system(runs[name].system, settings),
                    data(sets, runs[name].source),
                )
                train_system(system, train, [], out / name, lambda: nullcontext(cluster))
    if score:
        from writer_scores import report

        for name, run in runs.items():
            report(name, run, sets, out)


if __name__ == "__main__":
    typer.run(main)
