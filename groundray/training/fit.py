"""Running one network's training on Ray Train, from the driver."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ray
from ray.train import CheckpointConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer

from groundray.cluster.session import Cluster
from groundray.config import SystemConfig
from groundray.errors import GroundrayError, last_line
from groundray.progress import console, progress_bar
from groundray.stages import Example
from groundray.systems.base import Train
from groundray.training.history import History
from groundray.training.loop import Job, total_steps, train_worker
from groundray.training.rendezvous import FileRendezvous

# glibc hands large blocks back to the system at once, and each step would fault them in again.
_MALLOC = (
    "mmap_max=0",
    f"trim_threshold={2**34}",
    "arena_max=1",  # Ray trains in a thread, whose own arena could hold no large block
    "tcache_count=0",  # cached small blocks keep their freed neighbours from merging
    "mxfast=0",
    "hugetlb=1",
)
_KEEP_FREED_MEMORY = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{knob}" for knob in _MALLOC)}


def fit(
    step: Train,
    examples: tuple[list[Example], list[Example]],
    config: SystemConfig,
    folder: Path,
    cluster: Cluster,
) -> Job:
    """Train, or resume from the checkpoint in `folder`. The job says where the results lie."""
    training = config.training
    gpus = training.gpus_per_worker if cluster.uses_gpu(config.device) else 0
    cpus = training.cpus_per_worker or (1 if gpus else cluster.cpu_share(training.workers))
    cluster.require("training", cpus * training.workers, gpus * training.workers)
    device, threads = "cuda" if gpus else "cpu", max(1, int(cpus))
    job = Job(step.objective, step.config, config, ray.put(examples), folder, device, threads)
    folder.mkdir(parents=True, exist_ok=True)
    logging.getLogger("ray.train").setLevel(logging.ERROR)

    backend = "nccl" if gpus == 1 else "gloo"  # NCCL refuses two workers on one card
    by_file = cluster.is_local and training.rendezvous == "auto"
    steps = total_steps(len(examples[0]), step.config, config)
    with tempfile.TemporaryDirectory() as meeting, _following(job.history, step.name, steps):
        trainer = TorchTrainer(
            train_worker,
            train_loop_config={"job": job},
            torch_config=FileRendezvous(backend, folder=meeting)
            if by_file
            else TorchConfig(backend),
            scaling_config=ScalingConfig(
                num_workers=training.workers,
                use_gpu=bool(gpus),
                resources_per_worker={"CPU": cpus} | ({"GPU": gpus} if gpus else {}),
            ),
            run_config=RunConfig(
                name="checkpoints",
                storage_path=str(folder),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
                worker_runtime_env={"env_vars": _KEEP_FREED_MEMORY},  # type: ignore[call-arg]
            ),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            failures = list(getattr(error, "worker_failures", {}).values()) or [error]
            cause = last_line(failures[0])
            raise GroundrayError(f"training the {step.name} failed: {cause}") from error
    return job


@contextmanager
def _following(history: History, name: str, steps: int) -> Iterator[None]:
    stop = threading.Event()
    if history.news():
        console.print(f"{name}: resuming from the last checkpoint, if one was reached")

    def follow() -> None:
        with progress_bar(name, steps) as bar:
            stopped = False
            while not stopped:
                stopped = stop.wait(0.5)
                for record in history.news():
                    bar.update(int(record["step"]), f"loss {record['loss']:.3f}")
                    if "valid_loss" in record:
                        console.print(
                            f"{name}: epoch {record['epoch']}, step {record['step']}/{steps}, "
                            f"validation loss {record['valid_loss']:.4f}"
                        )

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()
