"""What the benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from groundray.data.reading import read_turns
from groundray.dialogue import Turn


def spread_sample(data: Path, count: int) -> list[Turn]:
    """From all over the file, so that few share a dialogue and its texts."""
    every = read_turns(data)
    return every[:: max(1, len(every) // count)][:count]


def time_in_turn(
    contenders: dict[str, Callable[[slice], list[Any]]], count: int, batch: int
) -> tuple[dict[str, float], dict[str, list[Any]]]:
    """Milliseconds a turn, and the outputs. Each batch goes to all in turn, so noise hits all."""
    milliseconds = dict.fromkeys(contenders, 0.0)
    outputs: dict[str, list[Any]] = {name: [] for name in contenders}
    for run in contenders.values():
        run(slice(0, 1))  # warm-up
    for start in range(0, count, batch):
        for name, run in contenders.items():
            started = time.perf_counter()
            outputs[name] += run(slice(start, start + batch))
            milliseconds[name] += 1000 * (time.perf_counter() - started) / count
    return milliseconds, outputs
