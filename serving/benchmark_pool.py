"""How long a poly-encoder takes to answer from a large pool.

python serving/benchmark_pool.py MODEL --data FILE
"""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from side_by_side import spread_sample

import groundray
from groundray import storage
from groundray.cli.tables import print_table
from groundray.data.sessions import Session
from groundray.matching.pool import Pool


def enlarged(model: Path, copy: Path, size: int) -> Path:
    """Its own replies, numbered and with seeded noise, which an exhaustive search does not mind."""
    shutil.copytree(model, copy)
    pool, noise = Pool.load(copy / "pool"), torch.Generator().manual_seed(0)
    rows = torch.arange(size) % len(pool.sessions)
    vectors = pool.vectors[rows] + 0.02 * torch.randn(size, pool.vectors.shape[1], generator=noise)
    sessions = [Session(f"{pool.sessions[row].reply} {n}") for n, row in enumerate(rows.tolist())]
    Pool(sessions, torch.nn.functional.normalize(vectors)).save(copy / "pool")
    manifest = storage.read_manifest(model)
    sizes = {name: (copy / name).stat().st_size for name in manifest.files}
    storage.write_manifest(copy, manifest.model_copy(update={"files": sizes}))
    return copy


def main(model: Path, data: Annotated[Path, typer.Option()], turns: int = 100) -> None:
    warm_up, *chosen = spread_sample(data, turns + 1)
    rows = []
    for size in (1000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            bot, times = groundray.load(enlarged(model, Path(scratch, "model"), size)), []
            bot.respond([warm_up])
            for turn in chosen:
                started = time.perf_counter()
                bot.respond([turn])
                times.append(1000 * (time.perf_counter() - started))
            rows.append([size, *map(float, np.percentile(times, [50, 99]))])
    print_table(["Replies", "Median, ms", "p99, ms"], rows)


if __name__ == "__main__":
    typer.run(main)
