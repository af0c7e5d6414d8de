"""Trains and serves systems on one cluster, in a process of its own."""

import json
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import httpx

from groundray.cluster.session import ray_session
from groundray.data.reading import SAMPLE, read_turns
from groundray.systems import new_system, open_model

if __name__ == "__main__":
    root, plans = Path(sys.argv[1]), json.loads(sys.argv[2])
    turns = read_turns(SAMPLE / "train.jsonl")[:36]
    with ray_session() as cluster:
        from groundray.serving.access import Access
        from groundray.serving.server import running_server
        from groundray.training.run import train_system
        from groundray.training.space import Space
        from groundray.training.sweep import sweep_model

        connect, systems = partial(nullcontext, cluster), {}
        for name, (model, settings) in plans.items():
            if model == str(root / name):
                train_system(new_system(name, settings), turns, [], root / name, connect)
                settings = {}
            systems[name] = open_model(model, settings | {"exact": True})
        sweep_model(systems["phmn"], turns[:4], Space(grids=[{"alpha": [0, 2]}]), connect)
        first, body = next(iter(systems.values())), json.loads((root / "turn.json").read_text())
        with running_server(first, "127.0.0.1", 0, connect, Access()) as server:
            for name, system in systems.items():
                if system is not first:
                    server.deploy(system)
                answer = httpx.post(
                    f"{server.url}/v1/respond", json=body, timeout=60, trust_env=False
                )
                (root / f"{name}.json").write_bytes(answer.content)
