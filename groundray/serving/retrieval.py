"""The retrieval deployment: requests that arrive together share a pass through the selector."""

import asyncio
from typing import Any

import torch
from ray import serve

from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError
from groundray.systems.base import System


class Retrieval:
    def __init__(self, system: System[Any], threads: int) -> None:
        torch.set_num_threads(threads)
        self._retriever = system.retriever()
        batched: Any = self._ground_batch
        batched.set_max_batch_size(system.config.serving.retrieval.batch_size)

    async def ground(self, turn: Turn) -> Grounding:
        outcome: Grounding | GroundrayError = await self._ground_batch(turn)
        if isinstance(outcome, GroundrayError):
            raise outcome
        return outcome

    async def ready(self) -> bool:
        return True

    # No waiting: what queues up during one batch is the next.
    @serve.batch(batch_wait_timeout_s=0)
    async def _ground_batch(self, turns: list[Turn]) -> list[Grounding | GroundrayError]:
        return await asyncio.to_thread(self._ground_apart, turns)

    def _ground_apart(self, turns: list[Turn]) -> list[Grounding | GroundrayError]:
        """A turn that is refused must not take its batch with it."""
        try:
            return [*self._retriever.ground(turns)]
        except GroundrayError as error:
            if len(turns) == 1:
                return [error]
            return [outcome for turn in turns for outcome in self._ground_apart([turn])]
