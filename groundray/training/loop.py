"""The one training loop, as each Ray Train worker runs it."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import ray
import torch
from pydantic import BaseModel, ValidationError

from groundray import storage
from groundray.config import NetworkConfig
from groundray.data.sampler import BatchSampler
from groundray.errors import GroundrayError, first_cause
from groundray.hardware import detect
from groundray.training.checkpoints import Series, deepspeed_checkpoint
from groundray.training.examples import Examples
from groundray.training.job import Job
from groundray.training.recorder import Recorder, recording

if TYPE_CHECKING:
    from groundray.training.engine import Engine

_POSITION = "position.json"


class _Position(BaseModel, ser_json_inf_nan="constants"):
    format_version: Literal[1] = 1  # of the whole checkpoint
    step: int = 0
    best_loss: float = math.inf


def learning_rate(step: int, steps: int, config: NetworkConfig) -> float:
    """Linear warm-up, then linear decay."""
    warmup = int(config.warmup * steps)
    share = (step + 1) / warmup if step < warmup else (steps - step) / (steps - warmup)
    return config.learning_rate * share


def train_worker(config: dict[str, Any]) -> None:
    job: Job = ray.get(config["job"])
    job.claim.check()  # this node may have joined since the driver looked
    train, valid = ray.get(job.examples)
    engine, position = _resume(job, train)
    with recording(job, position.step) if engine.rank == 0 else nullcontext() as recorder:
        _run(job, engine, position, train, valid, recorder)
    engine.wait_for_all()
    train.forget()
    valid.forget()


def _run(
    job: Job,
    engine: "Engine",
    position: _Position,
    train: Examples,
    valid: Examples,
    recorder: Recorder | None,
) -> None:
    training, steps = job.system.training, job.steps(len(train))
    sampler = BatchSampler(train.lengths, job.network.batch_size, training.seed)
    saved_at = time.monotonic()
    for step in range(position.step, steps):
        # Seeded by the step, so that a resumed run drops out what an unbroken one would.
        torch.manual_seed(hash((training.seed, step, engine.rank)))
        rate = learning_rate(step, steps, job.network)
        loss = engine.train(train, sampler.batch(step), rate)
        position.step = step + 1
        record = {"step": position.step, "loss": loss, "time": time.time()}
        if position.step % sampler.steps_per_epoch == 0 or position.step == steps:
            record["epoch"] = math.ceil(position.step / sampler.steps_per_epoch)
            if valid:
                record["valid_loss"] = engine.evaluate(valid, max(job.network.batch_size, 32))
        if not all(map(math.isfinite, record.values())):
            raise GroundrayError(f"the loss diverged at step {step + 1}; lower the learning rate")
        if "epoch" in record and record.get("valid_loss", 0) <= position.best_loss:
            position.best_loss = record.get("valid_loss", math.inf)
            with _adding(job.exports, job, engine, position) as folder:
                engine.export(folder)
        overdue = time.monotonic() - saved_at >= 60 * training.checkpoint_minutes
        counted = position.step % (training.checkpoint_steps or steps) == 0
        due = position.step < steps and bool(engine.total(overdue) or counted or "epoch" in record)
        if recorder:
            recorder.record(record, rate, urgent=due)
        if due:
            _checkpoint(job, engine, position)
            saved_at = time.monotonic()


def _resume(job: Job, train: Examples) -> tuple["Engine", _Position]:
    os.environ["DS_ACCELERATOR"] = job.device  # read when DeepSpeed is imported
    from groundray.training.engine import Engine

    torch.set_num_threads(job.threads)
    torch.manual_seed(job.system.training.seed)
    hardware = detect(job.device, job.system.exact)
    checkpoint, earlier = job.checkpoints.latest(), deepspeed_checkpoint(job.folder)
    folder = storage.fetch(checkpoint) if checkpoint else None
    position = _read_position(folder) if folder else _Position()
    engine = Engine(job.objective, job.network, job.system.training, hardware, folder)
    if checkpoint and folder:
        engine.restore(folder, train)
        engine.wait_for_all()
        storage.forget(checkpoint)
    elif earlier:
        position = _Position(**engine.restore_deepspeed(storage.fetch(earlier)))
        _checkpoint(job, engine, position)
    if earlier and engine.rank == 0:
        storage.remove(earlier.parent)
    return engine, position


def _read_position(folder: Path) -> _Position:
    try:
        return _Position.model_validate_json((folder / _POSITION).read_bytes())
    except ValidationError as error:
        cause = first_cause(error)
        raise GroundrayError(f"{folder} is damaged or from a later groundray: {cause}") from None


def _checkpoint(job: Job, engine: "Engine", position: _Position) -> None:
    with _adding(job.checkpoints, job, engine, position) as folder:
        engine.save(folder)
        if folder:
            (folder / _POSITION).write_text(position.model_dump_json())


@contextmanager
def _adding(
    series: Series, job: Job, engine: "Engine", position: _Position
) -> Iterator[Path | None]:
    """All workers help to gather what is saved, and the first one gets a folder for it."""
    with series.adding(position.step, job.claim) if engine.rank == 0 else nullcontext() as folder:
        yield folder
