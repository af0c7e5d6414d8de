"""Scoring decoding settings with Ray Tune."""

import io
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from typing import Any

import ray
import torch
from ray import tune

from groundray.cluster.capacity import await_inference_room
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
from groundray.training.scoreboard import Scores

Groups = Sequence[Sequence[DecodingConfig]]
Keep = Callable[[dict[DecodingConfig, Scores]], None]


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
        shared = ray.get(config["shared"])
        self._system, self._turns, self._groundings, self._groups, threads = shared
        torch.set_num_threads(threads)

    @cached_property
    def _generator(self) -> Generator:
        generator: Generator = self._system.generator()
        return generator

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        group = self._groups[self.config["index"]]
        try:
            scores = score_settings(self._generator, self._turns, self._groundings, group)
        except GroundrayError as error:  # Tune would try again, as it does for a lost worker
            return {"done": True, "fault": str(error)}
        return {"done": True, "scores": scores}


class _Progress(tune.Callback):
    def __init__(self, bar: Bar, groups: Groups, keep: Keep) -> None:
        self._bar, self._groups, self._keep, self.done = bar, groups, keep, 0

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if scores := trial.last_result.get("scores"):
            self._keep(dict(zip(self._groups[trial.config["index"]], scores, strict=True)))
            self.done += 1
            self._bar.update(self.done)

    def __reduce__(self) -> tuple[Any, ...]:  # Tune pickles its callbacks, and a bar holds locks
        return tune.Callback, ()


def run_trials(
    system: System[Any],
    turns: Sequence[Turn],
    groundings: Sequence[Grounding],
    groups: Groups,
    cluster: Cluster,
    keep: Keep,
) -> None:
    """`keep` is given the scores of each group as it finishes."""
    gpus = int(cluster.uses_gpu(system.config.device))
    cluster = await_inference_room(cluster, "the sweep", bool(gpus))
    cpus = cluster.inference_cpus(bool(gpus))
    shared = ray.put((system, turns, groundings, groups, max(1, int(cpus))))
    with (
        tempfile.TemporaryDirectory() as scratch,
        progress_bar("sweep", len(groups)) as bar,
        redirect_stdout(io.StringIO()),  # Tune prints a banner even when told to be quiet
    ):
        progress = _Progress(bar, groups, keep)
        results: Any = tune.Tuner(
            tune.with_resources(_Trial, {"cpu": cpus, "gpu": gpus}),
            param_space={"index": tune.grid_search(range(len(groups))), "shared": shared},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[progress],
                failure_config=tune.FailureConfig(max_failures=system.config.training.max_restarts),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    faults = [r.metrics["fault"] for r in results if "fault" in (r.metrics or {})]
    if faults := faults + [last_line(error) for error in results.errors]:  # fit() does not raise
        raise GroundrayError(f"a trial of the sweep failed: {faults[0]}")
    if progress.done < len(groups):
        raise KeyboardInterrupt  # Tune takes Ctrl-C for itself, and returns what it has
