"""Training a system: its steps in order, each skipped if an earlier run finished it."""

import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from groundray import storage
from groundray.cluster.session import Connect
from groundray.data.dialogues import split_dialogues
from groundray.data.labels import complete_labels
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.networks.pretrained import locate
from groundray.progress import console
from groundray.stages import Example
from groundray.systems.base import Derive, System, Train
from groundray.training.workspace import check_destination, describe_run, workspace

_HELD_OUT_SHARE = 0.05


def train_system(
    system: System[Any],
    train: Sequence[Turn],
    valid: Sequence[Turn],
    out: Path,
    connect: Connect,
    overwrite: bool = False,
) -> None:
    """All input is checked before `connect` starts or joins a cluster."""
    check_destination(out, overwrite)
    run = describe_run(system, train, valid)
    train, valid = _labelled("training", train), _labelled("validation", valid)
    if not valid:
        train, valid = split_dialogues(train, _HELD_OUT_SHARE, system.config.training.seed)
    model = storage.partial_folder(out) / "model"
    system = type(system)(system.config.override(_absolute_bases(system)), model)
    steps = system.steps(train, valid)
    examples = {s.name: _examples(s, system) for s in steps if isinstance(s, Train)}

    with workspace(out, run, overwrite) as folder, connect() as cluster:
        from groundray.training.fit import fit

        for step in steps:
            started = time.monotonic()
            if (model / step.name).exists():
                console.print(f"{step.name}: finished by an earlier run")
                continue
            if isinstance(step, Derive):
                with storage.writing(model / step.name) as draft:
                    draft.mkdir()
                    step.write(draft)
            else:
                console.print(f"{step.name}: training on {len(examples[step.name][0])} examples")
                job = fit(step, examples[step.name], system.config, folder / step.name, cluster)
                storage.write_lines(job.best / "history.json", [json.dumps(job.history.curve())])
                job.best.rename(model / step.name)
                shutil.rmtree(job.folder / "checkpoints")
            console.print(f"{step.name}: done in {time.monotonic() - started:.0f} s")
        (model / storage.MANIFEST).unlink(missing_ok=True)
        config = system.config.model_dump(mode="json")
        files = storage.list_files(model)
        storage.write_manifest(
            model, storage.Manifest(system=system.name, config=config, files=files)
        )


def _labelled(role: str, turns: Sequence[Turn]) -> list[Turn]:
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


def _examples(step: Train, system: System[Any]) -> tuple[list[Example], list[Example]]:
    workers = system.config.training.workers
    if step.config.batch_size < workers:
        raise GroundrayError(
            f"{step.name}.batch_size is {step.config.batch_size}, "
            f"which {workers} workers cannot share; raise it"
        )
    train = step.objective.examples(step.train)
    if not train:
        raise GroundrayError(f"no training turn has the labels that the {step.name} network needs")
    return train, step.objective.examples(step.valid)
