"""Why the workers stopped, and whether starting them again can help."""

import re
from typing import NamedTuple

from ray.train import TrainingFailedError

from groundray.errors import last_line
from groundray.locations import StoreError

# By their words, since torch, safetensors, Arrow and Ray each raise types of their own.
_DISK = re.compile("No space left on device|Disk quota exceeded|OutOfDiskError")
_MEMORY = re.compile("MemoryError|out of memory|low on memory|can(no|')t allocate memory", re.I)
_LOST = re.compile(
    "^(WorkerHealthCheck|Preemption|Controller|Dist(Backend|Network|Store)?Error)|gloo|NCCL"
)


class Failure(NamedTuple):
    cause: str
    passing: bool


def diagnose(error: TrainingFailedError) -> Failure:
    errors = list(getattr(error, "worker_failures", {}).values()) or [error]
    texts = [f"{type(one).__name__}: {one}" for one in errors]
    for one, text in zip(errors, texts, strict=True):
        if _DISK.search(text):
            return Failure(f"a disk is full ({last_line(one)}); make room", False)
        if _MEMORY.search(text):
            remedy = (
                "use more workers, training.zero_stage=3, or a smaller batch_size or max_tokens"
            )
            return Failure(f"a worker ran out of memory; {remedy}", False)
        if not isinstance(one, StoreError) and not _LOST.search(text):
            return Failure(last_line(one), False)
    if unreachable := [one for one in errors if isinstance(one, StoreError)]:
        return Failure(str(unreachable[0]), True)
    if cause := getattr(error, "controller_failure", None):
        return Failure(f"the workers did not start ({last_line(cause)})", True)
    return Failure("a worker was lost (killed, out of memory, or on a node that left)", True)
