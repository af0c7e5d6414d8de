"""The generation deployment: one thread steps the search, and requests join it as they come."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Reply, Turn
from groundray.pipeline import generate_all
from groundray.serving.faults import Fault
from groundray.serving.replica import WARM_UP, Outcome, as_fault, compute_thread
from groundray.systems.base import System


@dataclass
class _Job:
    turn: Turn
    grounding: Grounding
    settings: DecodingConfig
    streamed: bool
    settled: str = ""
    abandoned: bool = False
    events: asyncio.Queue[Any] = field(default_factory=asyncio.Queue)
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    def tell(self, event: str | Outcome[Reply]) -> None:
        self.loop.call_soon_threadsafe(self.events.put_nowait, event)


class Generation:
    def __init__(self, system: System[Any], threads: int) -> None:
        self._thread = compute_thread(threads)
        self._generator = self._thread.submit(system.generator).result()
        self._arrivals: deque[_Job] = deque()
        self._open: dict[int, _Job] = {}
        warm_up = [WARM_UP], [Grounding.given(WARM_UP, 0, [0])], system.config.decoding
        self._thread.submit(generate_all, self._generator, *warm_up).result()

    async def generate(
        self, turn: Turn, grounding: Grounding, settings: DecodingConfig
    ) -> Outcome[Reply]:
        with self._running(_Job(turn, grounding, settings, streamed=False)) as job:
            outcome: Outcome[Reply] = await job.events.get()
            return outcome

    async def stream(
        self, turn: Turn, grounding: Grounding, settings: DecodingConfig
    ) -> AsyncIterator[str | Outcome[Reply]]:
        """The settled start of the reply each time that it grows, then the outcome."""
        with self._running(_Job(turn, grounding, settings, streamed=True)) as job:
            while isinstance(event := await job.events.get(), str):
                if job.events.empty():  # else the next one holds this text too
                    yield event
            yield event

    @contextmanager
    def _running(self, job: _Job) -> Iterator[_Job]:
        self._arrivals.append(job)
        self._thread.submit(self._work)
        try:
            yield job
        finally:
            job.abandoned = True  # a hang-up cancels the coroutine, but not the thread

    def _work(self) -> None:
        while self._open or self._arrivals:
            while self._arrivals:
                self._add(self._arrivals.popleft())
            self._step()

    def _add(self, job: _Job) -> None:
        try:
            self._open[self._generator.add(job.turn, job.grounding, job.settings)] = job
        except Exception as error:
            job.tell(Outcome(as_fault(error), 1))

    def _step(self) -> None:
        for ticket in [ticket for ticket, job in self._open.items() if job.abandoned]:
            self._drop(ticket)
        batch = len(self._open)
        try:
            for ticket, reply in self._generator.step().items():
                self._open.pop(ticket).tell(Outcome(reply, batch))
            for ticket, job in self._open.items():
                if job.streamed and len(text := self._generator.settled(ticket)) > len(job.settled):
                    job.settled = text
                    job.tell(text)
        except Exception as error:  # such as memory running out: the replica must live on
            self._run_apart(as_fault(error))

    def _run_apart(self, fault: Fault) -> None:
        """After a step has failed, start each of its turns again alone: only the cause fails."""
        jobs = [self._drop(ticket) for ticket in list(self._open)]
        if len(jobs) == 1:
            return jobs[0].tell(Outcome(fault, 1))
        for job in jobs:
            self._add(job)
            while self._open:
                self._step()

    def _drop(self, ticket: int) -> _Job:
        self._generator.cancel(ticket)
        return self._open.pop(ticket)
