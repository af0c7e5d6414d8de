"""Scoring decoding settings with Ray Tune."""

import io
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import chain
from typing import Any

import ray
import torch
from ray import tune

from groundray.cluster.session import Cluster
from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError, last_line
from groundray.metrics.replies import REPLY_METRICS
from groundray.metrics.scores import score
from groundray.pipeline import generate_each
from groundray.progress import Bar, progress_bar
from groundray.stages import Generator
from groundray.systems.base import System
from groundray.training.space import sharing_groups


def score_settings(
    generator: Generator,
    turns: Sequence[Turn],
    groundings: Sequence[Grounding],
    settings: Sequence[DecodingConfig],
) -> list[dict[str, float]]:
    replies = generate_each(generator, turns, groundings, settings)
    return [score(turns, own, REPLY_METRICS) for own in replies]


class _Trial(tune.Trainable):
    """Loads the generator once. A trial is a group of settings whose searches share their work."""

    def setup(self, config: dict[str, Any]) -> None:
        system, self._turns, self._groundings, self._groups, threads = ray.get(config["shared"])
        torch.set_num_threads(threads)
        self._generator = system.generator()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        group = self._groups[self.config["index"]]
        scores = score_settings(self._generator, self._turns, self._groundings, group)
        return {"done": True, "scores": scores}


class _Progress(tune.Callback):
    def __init__(self, bar: Bar) -> None:
        self._bar, self._done = bar, 0

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._done += 1
        self._bar.update(self._done)

    def __reduce__(self) -> tuple[Any, ...]:  # Tune pickles its callbacks, and a bar holds locks
        return tune.Callback, ()


def run_trials(
    system: System[Any],
    turns: Sequence[Turn],
    groundings: Sequence[Grounding],
    settings: Sequence[DecodingConfig],
    cluster: Cluster,
) -> list[dict[str, float]]:
    """The scores of each of `settings`, in order."""
    gpus = int(cluster.uses_gpu(system.config.device))
    cpus = cluster.inference_cpus(bool(gpus))
    groups = sharing_groups(settings)
    shared = ray.put((system, turns, groundings, groups, max(1, int(cpus))))
    with (
        tempfile.TemporaryDirectory() as scratch,
        progress_bar("sweep", len(groups)) as bar,
        redirect_stdout(io.StringIO()),  # Tune prints a banner even when told to be quiet
    ):
        results: Any = tune.Tuner(
            tune.with_resources(_Trial, {"cpu": cpus, "gpu": gpus}),
            param_space={"index": tune.grid_search(range(len(groups))), "shared": shared},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=scratch if cluster.is_local else f"{system.folder}.sweeps",
                verbose=0,
                callbacks=[_Progress(bar)],
                failure_config=tune.FailureConfig(fail_fast=True),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if results.errors:  # fit() itself does not raise
        raise GroundrayError(f"a trial of the sweep failed: {last_line(results.errors[0])}")
    reported = {r.config["index"]: r.metrics for r in results if r.config and r.metrics}
    finished = [reported.get(index, {}) for index in range(len(groups))]
    if not all(metrics.get("done") for metrics in finished):
        raise KeyboardInterrupt  # Tune takes Ctrl-C for itself, and returns what it has
    scores = dict(zip(chain(*groups), chain(*(m["scores"] for m in finished)), strict=True))
    return [scores[one] for one in settings]
