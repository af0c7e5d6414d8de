"""The command line, the Python API and HTTP, on one turn and on many distinct ones.

python serving/benchmark_interfaces.py MODEL... --data FILE [--only python] [--set KEY=VALUE]...
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import httpx
import typer
from side_by_side import spread_sample

import groundray
from groundray.cli.options import Overrides, parse_overrides
from groundray.cli.tables import print_table
from groundray.dialogue import Turn
from groundray.storage import write_lines

_CLIENTS = 32
Run = Callable[[list[Turn]], object]


class Interface(StrEnum):
    predict = "predict"  # with its start-up
    python = "python"
    http = "http"


def seconds(run: Run, turns: list[Turn]) -> float:
    started = time.perf_counter()
    run(turns)
    return time.perf_counter() - started


def predict(command: list[str], turns: list[Turn]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, out = Path(scratch, "turns.jsonl"), Path(scratch, "replies.jsonl")
        write_lines(data, (turn.model_dump_json() for turn in turns))
        subprocess.run([*command, "--data", data, "--out", out], check=True, capture_output=True)


def post(client: httpx.Client, turns: list[Turn]) -> None:
    def one(turn: Turn) -> None:
        client.post("/v1/respond", json=turn.model_dump()).raise_for_status()

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(one, turns))


@contextmanager
def answering(model: str, interface: Interface, overrides: list[str]) -> Iterator[Run]:
    def command(name: str) -> list[str]:
        return [sys.executable, "-m", "groundray", name, model, *(f"--set={o}" for o in overrides)]

    if interface is Interface.python:
        yield groundray.load(model, parse_overrides(overrides)).respond
    elif interface is Interface.predict:
        yield partial(predict, command("predict"))
    else:
        with subprocess.Popen([*command("serve"), "--port", "0"], stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().decode().strip()
                with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                    yield partial(post, client)
            finally:
                server.terminate()


def main(
    models: list[str],
    data: Annotated[Path, typer.Option()],
    turns: int = 1000,
    only: Annotated[Interface | None, typer.Option()] = None,
    overrides: Overrides = None,
) -> None:
    warm_up, single, *many = spread_sample(data, turns + 2)
    rows = []
    for model, interface in product(models, [only] if only else Interface):
        with answering(model, interface, overrides or []) as run:
            run([warm_up])
            rows.append([Path(model).name, interface, seconds(run, [single]), seconds(run, many)])
    print_table(["Seconds", "", "1 turn", f"{len(many)} turns"], rows)


if __name__ == "__main__":
    typer.run(main)
