"""The server under load: beside a stock stack, at five times its capacity, and over a long run.

python serving/benchmark_load.py MODEL --data FILE --set checks=false [--mode compare] ...
"""

import asyncio
import math
import random
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import psutil
import typer
from load_clients import Run, closed_loop, open_loop

from groundray.cli.options import Data, Model, Overrides, open_system
from groundray.cli.tables import print_table
from groundray.cluster.session import Cluster, ray_session
from groundray.data.reading import read_turns
from groundray.serving.placement import place
from groundray.serving.server import APPLICATION, serving
from groundray.systems.base import System

# generate() has neither the paper's length penalty nor a reranker.
SAME_SEARCH = ["decoding.strategy=beam", "decoding.beam_size=10", "decoding.alpha=0"]
MODES = ["compare", "overload", "memory"]


def main(
    model: Model,
    data: Data,
    mode: Annotated[list[str] | None, typer.Option(help=f"Default: {', '.join(MODES)}.")] = None,
    clients: Annotated[list[int] | None, typer.Option(help="Default: 1, 4, 16 and 64.")] = None,
    peer: Annotated[list[str] | None, typer.Option(help="Its dtypes, or none.")] = None,
    peer_clients: Annotated[list[int] | None, typer.Option(help="Default: 1, 4 and 16.")] = None,
    peer_batch: int = 8,
    seconds: Annotated[float, typer.Option(help="Of the overload.")] = 30,
    turns: Annotated[int, typer.Option(help="Of each level of load.")] = 128,
    requests: Annotated[int, typer.Option(help="Of the memory run.")] = 5000,
    memory_seconds: float = 1800,
    overrides: Overrides = None,
) -> None:
    modes = mode or MODES
    if unknown := set(modes) - set(MODES):
        raise typer.BadParameter(f"unknown mode {unknown.pop()!r}")
    system = open_system(model, None, SAME_SEARCH + (overrides or []))
    bodies = shuffled_bodies(data)

    def levels(url: str, counts: list[int]) -> dict[int, Run]:
        """Each answers the same turns, whose replies differ widely in length."""
        asyncio.run(closed_loop(url, reversed(bodies), 2, 60, 4))  # warm-up
        return {n: asyncio.run(closed_loop(url, cycle(bodies), n, math.inf, turns)) for n in counts}

    print(f"{system.hardware()}, {psutil.cpu_count()} CPUs, {system.config.decoding}")
    with (
        ray_session() as cluster,
        serving(scaled_up(system, cluster), "127.0.0.1", 0, lambda: nullcontext(cluster)) as url,
    ):
        from ray import cloudpickle, serve

        runs, stream = {}, cycle(bodies)
        if "compare" in modes or "overload" in modes:
            counts = clients or [1, 4, 16, 64]
            runs["groundray"] = levels(url, counts if "compare" in modes else counts[-1:])
        if "overload" in modes:
            capacity = max(run.rate for run in runs["groundray"].values())
            report_overload(capacity, asyncio.run(open_loop(url, stream, 5 * capacity, seconds)))
        if "memory" in modes:
            watch_memory(url, stream, requests, memory_seconds)
        if "compare" in modes and peer != ["none"]:
            import stock_grounding
            import stock_stack

            for module in (stock_grounding, stock_stack):  # replicas cannot import them
                cloudpickle.register_pickle_by_value(module)
            for dtype in peer or [str(system.hardware().dtype).removeprefix("torch.")]:
                serve.delete(APPLICATION)
                serve.run(
                    stock_stack.stock_app(system, cluster, dtype, peer_batch), name=APPLICATION
                )
                runs[f"stock, {dtype}"] = levels(url, peer_clients or [1, 4, 16])
    if runs:
        report_levels(runs)


def scaled_up(system: System[Any], cluster: Cluster) -> System[Any]:
    """As lasting load leaves it on CPUs. The peer starts with all its replicas too."""
    if cluster.uses_gpu(system.config.device):
        return system
    retrieval, generation = place(system.config, cluster)
    most = {"serving.generation.min_replicas": generation.max_replicas}
    if system.config.checks:  # with the reader, requests queue for retrieval too
        most["serving.retrieval.min_replicas"] = retrieval.max_replicas
    return system.override(most)


def shuffled_bodies(data: Path) -> list[bytes]:
    """Within a run, a server meets no turn twice until it has met them all."""
    fields = {"messages", "persona", "knowledge"}
    bodies = [t.model_dump_json(include=fields, exclude_none=True) for t in read_turns(data)]
    print(f"{len(set(bodies))} different turns")
    return [body.encode() for body in random.Random(0).sample(bodies, len(bodies))]


def report_levels(runs: dict[str, dict[int, Run]]) -> None:
    def row(name: str, clients: int, run: Run) -> list[Any]:
        good, p99 = run.having(200), run.milliseconds(99) or 0
        ours = [r.rate for r in runs["groundray"].values() if (r.milliseconds(99) or 0) <= p99]
        gain = max(ours) / run.rate if ours and good and name != "groundray" else None
        counts = [len(good), len(run.answers) - len(good)]
        words = float(mean([answer.words for answer in good] or [0]))
        return [name, clients, *counts, run.rate, run.milliseconds(50), p99, words, gain]

    header = ["", "Clients", "Answered", "Failed", "Requests/s", "p50 ms", "p99 ms", "Words"]
    rows = [row(name, n, run) for name, levels in runs.items() for n, run in levels.items()]
    print_table([*header, "groundray's gain, at no higher p99"], rows)


def report_overload(capacity: float, run: Run) -> None:
    print(f"Offered {5 * capacity:.1f} requests/s, five times capacity; answered {run.rate:.1f}/s")
    rows = []
    for status in sorted({answer.status for answer in run.answers}):
        answers, times = run.having(status), [run.milliseconds(p, status) for p in (50, 99, 100)]
        rows.append([status, len(answers), sum(a.retry_after for a in answers), *times])
    print_table(["Status", "Requests", "With Retry-After", "p50 ms", "p99 ms", "Slowest"], rows)


def watch_memory(url: str, bodies: Iterator[bytes], requests: int, seconds: float) -> None:
    deadline, answered, samples = time.monotonic() + seconds, 0, [(0, replica_megabytes())]
    while len(samples) <= 10 and (left := deadline - time.monotonic()) > 0:
        run = asyncio.run(closed_loop(url, bodies, 16, left, requests // 10))
        answered += len(run.having(200))
        samples.append((answered, replica_megabytes()))
        print(f"{answered} answered", file=sys.stderr)
    names = sorted({name for _, sample in samples for name in sample})
    rows = [[done, *map(sample.get, names)] for done, sample in samples]
    print_table(["Answered", *(f"{name}, MB" for name in names)], rows)


def replica_megabytes() -> dict[str, int]:
    """The resident size of the largest replica of each deployment."""
    sizes: dict[str, int] = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if name := "".join(process.cmdline()).partition(f"ServeReplica:{APPLICATION}:")[2]:
                name = name.partition(".")[0]
                sizes[name] = max(sizes.get(name, 0), process.memory_info().rss // 10**6)
    return sizes


if __name__ == "__main__":
    typer.run(main)
