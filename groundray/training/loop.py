"""The one training loop, as each Ray Train worker runs it."""

import math
import os
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
import ray.train
import torch

from groundray.config import NetworkConfig, SystemConfig
from groundray.data.sampler import BatchSampler
from groundray.errors import GroundrayError
from groundray.hardware import detect
from groundray.stages import Example, Objective
from groundray.training.history import History

if TYPE_CHECKING:
    from groundray.training.engine import Engine


@dataclass(frozen=True)
class Job:
    objective: Objective
    network: NetworkConfig
    system: SystemConfig
    examples: Any  # a reference to the training and the validation examples
    folder: Path  # shared by the workers and the driver
    device: str
    threads: int

    @property
    def best(self) -> Path:
        return self.folder / "best"

    @property
    def history(self) -> History:
        return History(self.folder / "history.jsonl")


@dataclass
class _Position:
    step: int = 0
    best_loss: float = math.inf


def total_steps(examples: int, network: NetworkConfig, system: SystemConfig) -> int:
    planned = network.epochs * math.ceil(examples / network.batch_size)
    return min(planned, system.training.max_steps or planned)


def learning_rate(step: int, steps: int, config: NetworkConfig) -> float:
    """Linear warm-up, then linear decay."""
    warmup = int(config.warmup * steps)
    share = (step + 1) / warmup if step < warmup else (steps - step) / (steps - warmup)
    return config.learning_rate * share


def train_worker(config: dict[str, Job]) -> None:
    job = config["job"]
    training = job.system.training
    train: list[Example]
    train, valid = ray.get(job.examples)
    engine = _start_engine(job)
    sampler = BatchSampler([e.length for e in train], job.network.batch_size, training.seed)
    steps = total_steps(len(train), job.network, job.system)
    position = _Position()
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            position = _Position(**engine.restore(folder))

    saved_at = time.monotonic()
    for step in range(position.step, steps):
        # Seeded by the step, so that a resumed run drops out what an unbroken one would.
        torch.manual_seed(hash((training.seed, step, engine.rank)))
        batch = [train[index] for index in sampler.batch(step)]
        loss = engine.train(batch, learning_rate(step, steps, job.network))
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
            engine.export(job.best)
        if engine.rank == 0:
            job.history.append(record)
        overdue = time.monotonic() - saved_at >= 60 * training.checkpoint_minutes
        if position.step < steps and (engine.total(overdue) or "epoch" in record):
            _checkpoint(engine, position, record)
            saved_at = time.monotonic()


def _start_engine(job: Job) -> "Engine":
    os.environ["DS_ACCELERATOR"] = job.device  # read when DeepSpeed is imported
    from groundray.training.engine import Engine

    torch.set_num_threads(job.threads)
    torch.manual_seed(job.system.training.seed)
    hardware = detect(job.device, job.system.exact)
    return Engine(job.objective, job.network, job.system.training, hardware)


def _checkpoint(engine: "Engine", position: _Position, record: dict[str, float]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "state").mkdir()  # DeepSpeed makes it on one rank of each node only
        engine.save(folder, asdict(position))
        ray.train.report(record, ray.train.Checkpoint.from_directory(folder))
