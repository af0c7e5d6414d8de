"""Training a system: its steps in order, each skipped if an earlier run finished it."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from groundray import storage
from groundray.cluster.session import Cluster, Connect
from groundray.cluster.sharing import base_files, require_shared
from groundray.data.dialogues import split_dialogues
from groundray.data.labels import complete_labels
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.locations import Location
from groundray.networks.pretrained import locate
from groundray.progress import console
from groundray.systems.base import Derive, Step, System, Train
from groundray.training.examples import SHARD_TURNS, Examples, shard_turns
from groundray.training.failures import shortage
from groundray.training.identity import Identity
from groundray.training.trackers import check_installed
from groundray.training.workspace import Workspace, begun_unsharded, model_folder, workspace

_HELD_OUT_SHARE = 0.05


def train_system(
    system: System[Any],
    train: Sequence[Turn],
    valid: Sequence[Turn],
    out: Location,
    connect: Connect,
    overwrite: bool = False,
) -> None:
    """All input is checked before `connect` starts or joins a cluster."""
    storage.check_destination(out, overwrite)
    check_installed(system.config.training.tracker)
    run = Identity(system, train, valid)
    train, valid = _labelled("training", train), _labelled("validation", valid)
    if not valid:
        train, valid = split_dialogues(train, _HELD_OUT_SHARE, system.config.training.seed)
    with tempfile.TemporaryDirectory(prefix="groundray-") as scratch:
        model = model_folder(out, Path(scratch))
        system = type(system)(system.config.override(_absolute_bases(system)), model)
        system.finished_parts = storage.partial_folder(out) / "model"
        steps = system.steps(train, valid)
        trained = [step for step in steps if isinstance(step, Train)]
        size = sys.maxsize if begun_unsharded(out, run) else SHARD_TURNS
        make = partial(_examples, system=system, size=size, folder=Path(scratch, "examples"))
        early = {step.name: make(step) for step in trained if not step.late}

        def examples(step: Train) -> tuple[Examples, Examples]:
            return early.get(step.name) or make(step)

        with workspace(out, model, run, overwrite) as space, connect() as cluster:
            require_shared(cluster, [space.claim.file, *base_files(s.config.base for s in trained)])
            if trained and system.config.training.tensorboard:
                console.print(f"TensorBoard logs: {space.logs}")
            for step in steps:
                try:
                    _run_step(step, examples, system, space, cluster)
                except Exception as error:
                    if isinstance(error, GroundrayError) or not (lack := shortage(error)):
                        raise
                    raise GroundrayError(f"making the {step.name} failed: {lack}") from error
            storage.remove(model / storage.MANIFEST)
            config = system.stored_config().model_dump(mode="json")
            files = storage.list_files(model)
            manifest = storage.Manifest(system=system.name, config=config, files=files)
            storage.write_manifest(model, manifest)


def _run_step(
    step: Step,
    examples: Callable[[Train], tuple[Examples, Examples]],
    system: System[Any],
    space: Workspace,
    cluster: Cluster,
) -> None:
    from groundray.training.fit import fit

    name, started = step.name, time.monotonic()
    if space.recover(name):
        console.print(f"{name}: finished by an earlier run")
        return
    if isinstance(step, Derive):
        with storage.writing(space.model / name) as draft:
            draft.mkdir()
            step.write(draft)
    else:
        made = examples(step)
        console.print(f"{name}: training on {len(made[0])} examples")
        folder, logs = space.folder / name, space.logs / name
        job = fit(step, made, system.config, folder, cluster, logs)
        storage.write_lines(job.best / "history.json", [json.dumps(job.history.curve())])
        space.adopt(name, job.best)
    space.finish(name)
    console.print(f"{name}: done in {time.monotonic() - started:.0f} s")


def _labelled(role: str, turns: Sequence[Turn]) -> Sequence[Turn]:
    labelled = complete_labels(turns)
    if turns and not labelled.turns:
        raise GroundrayError(f"the {role} data has nothing to learn from: {labelled.report()}")
    if report := labelled.report():
        console.print(f"{role} data: {report}")
    return labelled.turns


def _absolute_bases(system: System[Any]) -> dict[str, str]:
    """Fetch each base model now. Workers run in another directory, so folders become absolute."""
    return {
        f"{name}.base": str(Path(base).resolve())
        for name, base in system.bases().items()
        if locate(base) == Path(base)
    }


def _examples(
    step: Train, system: System[Any], size: int, folder: Path
) -> tuple[Examples, Examples]:
    workers = system.config.training.workers
    if step.config.batch_size < workers:
        raise GroundrayError(
            f"{step.name}.batch_size is {step.config.batch_size}, "
            f"which {workers} workers cannot share; raise it"
        )
    train, valid = (
        Examples.write(map(step.objective.examples, shard_turns(turns, size)), folder)
        for turns in (step.train, step.valid)
    )
    if not train:
        raise GroundrayError(f"no training turn has the labels that the {step.name} network needs")
    return train, valid
