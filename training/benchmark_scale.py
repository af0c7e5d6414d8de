"""The time and memory that checking and preparing synthetic sets of several sizes take.

python training/benchmark_scale.py 7000 70000 700000
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import typer
from benchmark_memory import write_set

from groundray.cli.inspect import check
from groundray.cli.tables import print_table
from groundray.data.reading import stream_turns
from groundray.data.spool import Spool


def prepare(data: Path) -> None:
    """All that `groundray train` does before it starts Ray."""
    from groundray.systems import new_system
    from groundray.training.run import train_system

    turns = Spool(stream_turns(data, "train"))
    train_system(new_system("default", {}), turns, [], data.with_name("model"), lambda: os._exit(0))


def cost(work: Callable[[Path], None], data: Path) -> list[float]:
    """CPU seconds and peak megabytes, in a process of its own."""
    if not (child := os.fork()):
        sys.stdout = sys.stderr
        work(data)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    if status:
        raise typer.Exit(1)
    return [usage.ru_utime + usage.ru_stime, round(usage.ru_maxrss / 1e3)]


def main(sizes: list[int]) -> None:
    rows = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_set(data := Path(folder, "turns.jsonl"), size)
            megabytes = round(data.stat().st_size / 1e6)
            rows.append([size, megabytes, *cost(check, data), *cost(prepare, data)])
    print_table(["Turns", "File, MB", "check, s", "MB", "Preparing, s", "MB"], rows)


if __name__ == "__main__":
    typer.run(main)
