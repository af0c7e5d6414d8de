"""Running one network's training on Ray Train, from the driver."""

import logging
import os
import signal
import tempfile
from dataclasses import replace

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer

from groundray.cluster.capacity import Needs, await_room
from groundray.cluster.session import Cluster
from groundray.config import SystemConfig
from groundray.errors import GroundrayError
from groundray.hardware import malloc_settings
from groundray.locations import Location
from groundray.progress import console
from groundray.systems.base import Train
from groundray.training.checkpoints import Claim, deepspeed_checkpoint
from groundray.training.examples import Examples
from groundray.training.failures import diagnose
from groundray.training.history import following
from groundray.training.job import Job
from groundray.training.loop import train_worker
from groundray.training.rendezvous import FileRendezvous

_REPLACEMENT_SECONDS = 600  # for a lost node, on a cluster that shows no sign of adding one
# glibc hands large blocks back to the system at once, and each step would fault them in again.
_KEEP_FREED_MEMORY = malloc_settings(
    "mmap_max=0",
    f"trim_threshold={2**34}",
    "arena_max=1",  # Ray trains in a thread, whose own arena could hold no large block
    "hugetlb=1",
)


def fit(
    step: Train,
    examples: tuple[Examples, Examples],
    config: SystemConfig,
    folder: Location,
    cluster: Cluster,
    logs: Location | None = None,
) -> Job:
    """Train, or resume from the checkpoint in `folder`. The job says where the results lie."""
    training = config.training
    gpus = training.gpus_per_worker if cluster.uses_gpu(config.device) else 0

    def plan(cluster: Cluster) -> Needs:
        cpus = training.cpus_per_worker or (1 if gpus else cluster.cpu_share(training.workers))
        return [(cpus, gpus)] * training.workers

    cluster = await_room(cluster, "training", plan)
    shared = [one if cluster.is_local else one.copied_to(folder / "examples") for one in examples]
    device, claim = "cuda" if gpus else "cpu", Claim.take(folder)
    job = Job(step.objective, step.config, config, ray.put(shared), folder, logs, claim, device)
    saved, restarts = job.checkpoints.step(), 0
    if saved or deepspeed_checkpoint(folder):
        console.print(f"{step.name}: resuming from {f'step {saved}' if saved else 'a checkpoint'}")
    # Not Ray Train's own restarts, which would repeat a NaN loss or a full disk as well.
    with following(job.history, step.name, job.steps(len(examples[0]))):
        while True:
            try:
                _attempt(job, *plan(cluster)[0], cluster.is_local)
                return job
            except TrainingFailedError as error:
                cause, passing = diagnose(error)
                restarts = 1 if saved != (saved := job.checkpoints.step()) else restarts + 1
                if not passing or restarts > training.max_restarts:
                    again = f", {restarts} times with no new checkpoint" * (restarts > 1) * passing
                    kept = f". The checkpoint of step {saved} is intact" * bool(saved)
                    raise GroundrayError(
                        f"training the {step.name} failed: {cause}{again}{kept}"
                    ) from error
            console.print(f"{step.name}: {cause}; restarting from step {saved}")
            job.claim.check()
            job = replace(job, claim=Claim.take(folder))
            cluster = await_room(cluster, "training", plan, _REPLACEMENT_SECONDS)


def _attempt(job: Job, cpus: float, gpus: float, is_local: bool) -> None:
    training = job.system.training
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"  # a tracker's files must outlive Ray's folders
    backend = "nccl" if gpus == 1 else "gloo"  # NCCL refuses two workers on one card
    by_file = is_local and training.rendezvous == "auto"
    never_retry = FailureConfig(controller_failure_limit=0)  # type: ignore[call-arg]
    interrupt = signal.getsignal(signal.SIGINT)
    with tempfile.TemporaryDirectory() as scratch:
        trainer = TorchTrainer(
            train_worker,
            # By reference, or Ray Train's controller would import transformers to unpickle it.
            train_loop_config={"job": ray.put(replace(job, threads=max(1, int(cpus))))},
            torch_config=FileRendezvous(backend, folder=scratch)
            if by_file
            else TorchConfig(backend),
            scaling_config=ScalingConfig(
                num_workers=training.workers,
                use_gpu=bool(gpus),
                resources_per_worker={"CPU": cpus} | ({"GPU": gpus} if gpus else {}),
            ),
            run_config=RunConfig(
                name=job.folder.name,
                storage_path=scratch,  # the workers report nothing to it
                failure_config=never_retry,
                worker_runtime_env={"env_vars": _KEEP_FREED_MEMORY},  # type: ignore[call-arg]
            ),
        )
        try:
            trainer.fit()
        finally:
            if signal.getsignal(signal.SIGINT) != interrupt:  # Ray Train leaves its own in place
                signal.signal(signal.SIGINT, interrupt)
