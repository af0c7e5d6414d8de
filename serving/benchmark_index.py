"""The first stage's time and memory as an index grows.

python serving/benchmark_index.py PATH...         # sentences drawn from these documents
python serving/benchmark_index.py --data FILE     # or from the passages and replies of turns

Each passage is three drawn sentences. The stored vectors are seeded noise: the search is
exhaustive, so their values do not change its cost. Queries are really embedded, and that is timed.
"""

import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import torch
import typer

from groundray.cli.options import Overrides, parse_overrides
from groundray.cli.tables import print_table
from groundray.data.documents.reading import read_documents
from groundray.data.reading import SAMPLE, read_turns
from groundray.dialogue import Passage
from groundray.english.words import sentences
from groundray.hardware import detect
from groundray.networks.pretrained import load_encoder
from groundray.retrieval.index.building import write_index
from groundray.retrieval.index.layout import IndexConfig, new_data
from groundray.retrieval.index.search import PassageIndex

QUERY_WORDS = (10, 50, 200)  # a question; with the last exchange; with the history and persona
FOLDERS, PASSAGES_A_FILE, HITS = 10, 20, 10


def main(
    paths: Annotated[list[Path] | None, typer.Argument()] = None,
    data: Annotated[Path, typer.Option(help="Turns, if no PATH.")] = SAMPLE / "train.jsonl",
    size: Annotated[list[int] | None, typer.Option(help="Default: 25000, 50000, 100000.")] = None,
    turns: int = 200,
    overrides: Overrides = None,
) -> None:
    config = IndexConfig().override(parse_overrides(overrides))
    if paths:
        texts = [passage.text for passage in read_documents(paths)]
    else:
        every = read_turns(data)
        texts = [passage.text for turn in every for passage in turn.knowledge]
        texts += [turn.reply for turn in every if turn.reply]
    pool = sorted({sentence for text in set(texts) for sentence in sentences(text) if sentence})
    draw = random.Random(0)
    queries = [
        [" ".join(" ".join(draw.choices(pool, k=words)).split()[:words]) for words in QUERY_WORDS]
        for _ in range(turns)
    ]
    rows = []
    for count in size or [25_000, 50_000, 100_000]:
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch), pool, count, config)
            # A fresh process, so that its memory is that of this index alone.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                figures = process.submit(measure, Path(scratch), queries, config).result()
        rows.append([count, *figures])
    hardware = detect(config.device, config.exact)
    print(
        f"{config.encoder.base}, {hardware.device}, {hardware.dtype}, "
        f"{torch.get_num_threads()} threads; {turns} turns of {len(QUERY_WORDS)} queries\n"
        f"Text drawn from {len(pool)} sentences; seeded stored vectors; "
        f"the filter keeps 1 passage in {FOLDERS}"
    )
    times = ["Median ms", "p99 ms", "Filtered median ms", "Filtered p99 ms"]
    print_table(["Passages", *times, "Resident MB", "Index and encoder MB"], rows)


def build(folder: Path, pool: list[str], count: int, config: IndexConfig) -> None:
    draw = random.Random(count)
    files = (position // PASSAGES_A_FILE for position in range(count))
    passages = [
        Passage(text=" ".join(draw.choices(pool, k=3)), source=f"{file % FOLDERS}/{file}.md")
        for file in files
    ]
    width = load_encoder(config.encoder.base).config.hidden_size
    vectors = np.random.default_rng(0).standard_normal((count, width), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with new_data(folder) as data:
        write_index(data, passages, vectors.astype(np.float16), config, "seeded")


def measure(folder: Path, queries: list[list[str]], config: IndexConfig) -> list[float]:
    before = psutil.Process().memory_info().rss
    index = PassageIndex(folder, detect(config.device, config.exact))
    index.search(queries[0], HITS)  # warm-up
    figures = []
    for documents in (None, ["0/"]):
        milliseconds = []
        for turn in queries:
            started = time.perf_counter()
            index.search(turn, HITS, documents)
            milliseconds.append(1000 * (time.perf_counter() - started))
        figures += np.percentile(milliseconds, [50, 99]).tolist()
    after = psutil.Process().memory_info().rss
    return [*figures, round(after / 1e6), round((after - before) / 1e6)]


if __name__ == "__main__":
    typer.run(main)
