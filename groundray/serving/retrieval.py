"""The retrieval deployment: requests that arrive together share a pass through the selector."""

import asyncio
from typing import Any

from ray import serve

from groundray.dialogue import Grounding, Turn
from groundray.serving.faults import Fault
from groundray.serving.replica import WARM_UP, Outcome, as_fault, compute_thread
from groundray.systems.base import System


class Retrieval:
    def __init__(self, system: System[Any], threads: int) -> None:
        self._thread = compute_thread(threads)
        self._retriever = self._thread.submit(system.retriever).result()
        self._thread.submit(self._retriever.ground, [WARM_UP]).result()
        batched: Any = self.ground
        batched.set_max_batch_size(system.config.serving.retrieval.batch_size)

    # No waiting: what queues up during one batch is the next.
    @serve.batch(batch_wait_timeout_s=0)
    async def ground(self, turns: list[Turn]) -> list[Outcome[Grounding]]:
        results = await asyncio.wrap_future(self._thread.submit(self._ground_apart, turns))
        return [Outcome(result, len(turns)) for result in results]

    def _ground_apart(self, turns: list[Turn]) -> list[Grounding | Fault]:
        """A turn that fails must not take its batch with it: halve until it is alone."""
        try:
            return [*self._retriever.ground(turns)]
        except Exception as error:
            if len(turns) == 1:
                return [as_fault(error)]
        half = len(turns) // 2
        return self._ground_apart(turns[:half]) + self._ground_apart(turns[half:])
