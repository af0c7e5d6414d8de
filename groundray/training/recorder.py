"""What the first worker records of each step: the history, TensorBoard's log, and a tracker's."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from groundray import storage
from groundray.locations import Location, Remote
from groundray.training.history import History, Record
from groundray.training.job import Job
from groundray.training.trackers import TRACKERS, Log, tensorboard

_LEAST_PAUSE_SECONDS = 5
_UPLOAD_SHARE = 0.01  # of the time, at most


class Recorder:
    """A store cannot append, so logs that belong in one are written here and sent now and then."""

    def __init__(self, job: Job, start: int, stack: ExitStack) -> None:
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._mirrors: dict[Path, Remote] = {}
        self._next_upload = 0.0
        history = self._local(job.history.file)
        if history.exists():  # a killed writer may have left half a line
            os.truncate(history, history.read_bytes().rfind(b"\n") + 1)
        self._history = history
        self._logs: list[Log] = []
        if job.logs and job.system.training.tensorboard:
            events = self._local(job.logs / f"events.out.tfevents.{time.time():.6f}")
            self._logs.append(stack.enter_context(tensorboard(events, start)))
        if tracker := job.system.training.tracker:
            self._logs.append(stack.enter_context(TRACKERS[tracker](job)))

    def record(self, record: Record, learning_rate: float, urgent: bool) -> None:
        """`urgent` when a checkpoint follows, as the steps before one are never run again."""
        History.append(self._history, record)
        losses = {name: record[name] for name in ("loss", "valid_loss") if name in record}
        for log in self._logs:
            log(losses | {"learning_rate": learning_rate}, int(record["step"]))
        if urgent or time.monotonic() >= self._next_upload:
            self.upload()

    def upload(self) -> None:
        started = time.monotonic()
        for path, remote in self._mirrors.items():
            if path.exists():
                remote.upload(path)
        spent = time.monotonic() - started
        self._next_upload = started + max(_LEAST_PAUSE_SECONDS, spent / _UPLOAD_SHARE)

    def _local(self, file: Location) -> Path:
        if isinstance(file, Path):
            file.parent.mkdir(parents=True, exist_ok=True)
            return file
        path = self._scratch / file.name
        self._mirrors[path] = file
        if file.exists():
            storage.download(file, path)
        return path


@contextmanager
def recording(job: Job, start: int) -> Iterator[Recorder]:
    with ExitStack() as stack:
        recorder = Recorder(job, start, stack)
        try:
            yield recorder
        finally:  # the steps before a divergence are the ones to look at
            job.claim.check()
            recorder.upload()
