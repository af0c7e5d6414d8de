"""TensorBoard, MLflow and Weights & Biases. A resumed run continues its curve in each."""

import os
import secrets
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from groundray import storage
from groundray.errors import GroundrayError
from groundray.locations import Location
from groundray.training.job import Job

Log = Callable[[dict[str, float], int], object]

_PROJECT = "groundray"


def check_installed(tracker: str | None) -> None:
    if tracker and not find_spec(tracker):
        raise GroundrayError(f"training.tracker={tracker} needs `pip install groundray[{tracker}]`")


@contextmanager
def tensorboard(path: Path, start: int) -> Iterator[Log]:
    """Not through a SummaryWriter: on a full disk its thread dies, and training would hang."""
    from tensorboardX.proto.event_pb2 import Event, SessionLog
    from tensorboardX.record_writer import masked_crc32c
    from tensorboardX.summary import scalar

    with path.open("wb") as file:

        def write(**fields: Any) -> None:
            event = Event(wall_time=time.time(), **fields).SerializeToString()
            for part in (struct.pack("<Q", len(event)), event):
                file.write(part + struct.pack("<I", masked_crc32c(part)))
            file.flush()

        def log(values: dict[str, float], step: int) -> None:
            for name, value in values.items():
                write(step=step, summary=scalar(name, value))

        write(file_version="brain.Event:2")
        write(step=start + 1, session_log=SessionLog(status=SessionLog.START))  # drops lost steps
        yield log


@contextmanager
def _mlflow(job: Job) -> Iterator[Log]:
    from ray.air.integrations.mlflow import setup_mlflow

    if not (server := os.environ.get("MLFLOW_TRACKING_URI")):
        raise GroundrayError("training.tracker=mlflow needs MLFLOW_TRACKING_URI on every node")
    if earlier := _earlier_run(job):
        os.environ["MLFLOW_RUN_ID"] = earlier
    mlflow: Any = setup_mlflow(
        _settings(job),
        tracking_uri=server,
        experiment_name=os.environ.get("MLFLOW_EXPERIMENT_NAME", _PROJECT),
        create_experiment_if_not_exists=True,
        run_name=_name(job),
    )
    with mlflow.active_run() as run:
        storage.write_lines(_run_file(job), [run.info.run_id])
        yield lambda values, step: mlflow.log_metrics(values, step, synchronous=False)
        mlflow.flush_async_logging()


@contextmanager
def _wandb(job: Job) -> Iterator[Log]:
    from ray.air.integrations.wandb import setup_wandb

    identifier = _earlier_run(job) or secrets.token_hex(8)
    storage.write_lines(_run_file(job), [identifier])
    project = os.environ.get("WANDB_PROJECT", _PROJECT)
    run: Any = setup_wandb(
        _settings(job), project=project, id=identifier, name=_name(job), resume="allow"
    )
    with run:
        yield lambda values, step: run.log(values, step=step)


TRACKERS = {"mlflow": _mlflow, "wandb": _wandb}


def _run_file(job: Job) -> Location:
    return job.folder / f"{job.system.training.tracker}-run"


def _earlier_run(job: Job) -> str | None:
    return _run_file(job).read_bytes().decode().strip() if _run_file(job).exists() else None


def _name(job: Job) -> str:
    return f"{job.folder.parent.name.removesuffix('.partial')}/{job.folder.name}"


def _settings(job: Job) -> dict[str, Any]:
    """Only those that a resumed run cannot change, since MLflow refuses a second value."""
    return job.network.model_dump(exclude={"base"}) | {"seed": job.system.training.seed}
