"""What the retrieval and the generation replicas have in common."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch

from groundray.dialogue import Message, Passage, Turn
from groundray.errors import GroundrayError
from groundray.serving.faults import Fault, unexpected

WARM_UP = Turn(
    messages=[Message(role="user", content="When did the trail open?")],
    persona=["I like to ski."],
    knowledge=[Passage(text="The trail opened in 2006."), Passage(text="The house is red.")],
)
_NICENESS = 10


@dataclass(frozen=True)
class Outcome[Result]:
    """A fault is returned, not raised, because Serve would log its message."""

    result: Result | Fault
    batch: int  # requests that the replica was working on


def as_fault(error: Exception) -> Fault:
    return Fault(422, str(error)) if isinstance(error, GroundrayError) else unexpected(error)


def compute_thread(threads: int) -> ThreadPoolExecutor:
    """Where the networks run. It gives way to HTTP, so a full server still refuses quickly."""

    def prepare() -> None:
        os.nice(_NICENESS)  # on Linux, of this thread and of those that it starts
        torch.set_num_threads(threads)

    return ThreadPoolExecutor(1, initializer=prepare)
