"""Trains one generator under several settings on one cluster, in a process of its own."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import torch

from groundray.cluster.session import ray_session
from groundray.data.reading import SAMPLE, read_turns
from groundray.decoding.objective import ReplyObjective
from groundray.errors import GroundrayError
from groundray.systems import new_system
from groundray.training.examples import Examples, shard_turns


class Greedy(ReplyObjective):
    def loss(self, network, inputs):
        return torch.empty(2**50)


def copy_until_second_step(source, folder):
    """What a run that was killed there would have left."""
    shutil.copytree(source / "resume/1-step-2", folder / "resume/1-step-2")
    lines = (source / "history.jsonl").read_text().splitlines(keepends=True)
    (folder / "history.jsonl").write_text("".join(lines[:2]) + lines[2][:9])


if __name__ == "__main__":
    root, variants = Path(sys.argv[1]), json.loads(sys.argv[2])
    # 17 turns in batches of 8: the last batch leaves one worker with nothing.
    turns = read_turns(SAMPLE / "train.jsonl")
    with ray_session() as cluster:
        from groundray.training.fit import fit

        for name, (network, settings) in variants.items():
            kind = "poly-encoder" if network == "matcher" else "paper"
            system, folder = new_system(kind, settings), root / name
            (step,) = (s for s in system.steps(turns[:17], turns[17:22]) if s.name == network)
            examples = [
                Examples.write(map(step.objective.examples, shard_turns(own, 5)), root / "shards")
                for own in (step.train, step.valid)
            ]
            if " from " in name:
                copy_until_second_step(root / name.split(" from ")[1], folder)
            if name.startswith("greedy"):
                step = replace(step, objective=Greedy(**vars(step.objective)))
            try:
                fit(step, examples, system.config, folder, cluster, folder / "logs")
            except GroundrayError as error:
                (folder / "error").write_text(str(error))
