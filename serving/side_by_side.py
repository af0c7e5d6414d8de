"""What the benchmarks share."""

import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from groundray.data.reading import read_turns
from groundray.dialogue import Turn


def spread_sample(data: Path, count: int) -> list[Turn]:
    """From all over the file, so that few share a dialogue and its texts."""
    every = read_turns(data)
    if len(every) < count:
        raise SystemExit(f"this takes {count} turns, and {data} has {len(every)}")
    return random.Random(0).sample(every[:: len(every) // count][:count], count)


def plan_batches(sizes: list[int], turns: int) -> tuple[dict[int, list[slice]], int]:
    """For each size: a batch to warm up on, then at least `turns` turns and four batches.

    No turn comes twice, since a cache would know it. Also returns how many that takes.
    """
    plans, start = {}, 0
    for size in sizes:
        end = start + size * (1 + max(4, -(-turns // size)))
        plans[size], start = [slice(first, first + size) for first in range(start, end, size)], end
    return plans, start


def time_in_turn(
    contenders: dict[str, Callable[[slice], list[Any]]], batches: list[slice]
) -> tuple[dict[str, float], dict[str, list[Any]]]:
    """Milliseconds a turn, and the outputs. Each batch goes to all in turn, so noise hits all."""
    warm_up, *timed = batches
    count = timed[-1].stop - timed[0].start
    milliseconds = dict.fromkeys(contenders, 0.0)
    outputs: dict[str, list[Any]] = {name: [] for name in contenders}
    for run in contenders.values():
        run(warm_up)
    for span in timed:
        for name, run in contenders.items():
            started = time.perf_counter()
            outputs[name] += run(span)
            milliseconds[name] += 1000 * (time.perf_counter() - started) / count
    return milliseconds, outputs
