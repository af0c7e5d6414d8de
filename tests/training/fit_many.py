"""Trains one generator under several settings on one cluster, in a process of its own."""

import json
import sys
from pathlib import Path

from groundray.cluster.session import ray_session
from groundray.data.reading import SAMPLE, read_turns
from groundray.systems import new_system

if __name__ == "__main__":
    folder, variants = Path(sys.argv[1]), json.loads(sys.argv[2])
    # 17 turns in batches of 8: the last batch leaves one worker with nothing.
    turns = read_turns(SAMPLE / "train.jsonl")
    with ray_session() as cluster:
        from groundray.training.fit import fit

        for name, (network, settings) in variants.items():
            system = new_system("paper", settings)
            (step,) = (s for s in system.steps(turns[:17], turns[17:22]) if s.name == network)
            examples = step.objective.examples(step.train), step.objective.examples(step.valid)
            fit(step, examples, system.config, folder / name, cluster)
