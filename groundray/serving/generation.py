"""The generation deployment: one thread steps the search, and requests join it as they come."""

import asyncio
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import torch

from groundray.dialogue import Grounding, Reply, Turn
from groundray.systems.base import System


class Generation:
    def __init__(self, system: System[Any], threads: int) -> None:
        torch.set_num_threads(threads)
        self._generator = system.generator()
        self._settings = system.config.decoding
        self._arrivals: SimpleQueue[tuple[Turn, Grounding, Future[Reply]]] = SimpleQueue()
        self._open: dict[int, Future[Reply]] = {}
        threading.Thread(target=self._run, daemon=True).start()

    async def generate(self, turn: Turn, grounding: Grounding) -> Reply:
        future: Future[Reply] = Future()
        self._arrivals.put((turn, grounding, future))
        return await asyncio.wrap_future(future)  # a client that hangs up cancels the future

    async def ready(self) -> bool:
        return True

    def _run(self) -> None:
        while True:
            while not self._open or not self._arrivals.empty():
                self._add(*self._arrivals.get())
            for ticket in [ticket for ticket, future in self._open.items() if future.cancelled()]:
                self._drop(ticket)
            try:
                for ticket, reply in self._generator.step().items():
                    _settle(self._open.pop(ticket), reply)
            except Exception as error:  # such as memory running out: the replica must live on
                for ticket in list(self._open):
                    _settle(self._drop(ticket), error)

    def _add(self, turn: Turn, grounding: Grounding, future: Future[Reply]) -> None:
        try:
            self._open[self._generator.add(turn, grounding, self._settings)] = future
        except Exception as error:
            _settle(future, error)

    def _drop(self, ticket: int) -> Future[Reply]:
        self._generator.cancel(ticket)
        return self._open.pop(ticket)


def _settle(future: Future[Reply], outcome: Reply | Exception) -> None:
    with suppress(InvalidStateError):  # cancelled just now
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
