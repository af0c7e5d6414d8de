"""Why the workers stopped, and whether starting them again can help."""

import re
from typing import NamedTuple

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


def shortage(error: BaseException) -> str | None:
    """What to tell the user, if the error comes from a lack of disk or of memory."""
    if _DISK.search(_text(error)):
        return f"a disk is full ({last_line(error)}); make room, and run the command again"
    if _MEMORY.search(_text(error)):
        remedy = "more workers, training.zero_stage=3, or a smaller batch_size or max_tokens"
        return f"out of memory; try {remedy}"
    return None


def diagnose(error: Exception) -> Failure:
    """Of what Ray Train raised. When one worker dies, the others fail in gloo or NCCL."""
    errors = list(getattr(error, "worker_failures", {}).values()) or [error]
    for one in errors:
        if lack := shortage(one):
            return Failure(lack, False)
        if not isinstance(one, StoreError) and not _LOST.search(_text(one)):
            return Failure(last_line(one), False)
    if unreachable := [one for one in errors if isinstance(one, StoreError)]:
        return Failure(str(unreachable[0]), True)
    if cause := getattr(error, "controller_failure", None):
        return Failure(f"the workers did not start ({last_line(cause)})", True)
    return Failure("a worker was lost (killed, out of memory, or on a node that left)", True)


def _text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
