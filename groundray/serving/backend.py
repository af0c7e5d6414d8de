"""A system's flow, with its ports bound to the two deployments."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any

from ray.serve.exceptions import RequestCancelledError

from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Reply, Turn
from groundray.serving.faults import Fault, logger
from groundray.serving.metrics import Metrics
from groundray.serving.replica import Outcome
from groundray.stages import Ports
from groundray.systems.base import System

# Is given a reply's position, and its text as far as that can no longer change.
Listener = Callable[[int, str], Awaitable[None]]

_ATTEMPTS = 3  # few, in case it is the request that kills replicas


class Backend:
    def __init__(self, system: System[Any], retrieval: Any, generation: Any, metrics: Metrics):
        self._system, self._metrics = system, metrics
        self._ground, self._generate = retrieval.ground, generation.generate
        self._stream = generation.stream.options(stream=True)

    async def ground(self, turn: Turn) -> Grounding:
        grounding: Grounding = await self._call("retrieval", partial(_ask, self._ground, turn))
        return grounding

    async def respond(
        self, turn: Turn, choices: Sequence[DecodingConfig], listener: Listener | None = None
    ) -> list[Reply]:
        """A reply for each of the settings. They share one grounding."""
        lock = asyncio.Lock()
        grounded: list[tuple[Sequence[Turn], list[Grounding]]] = []

        async def retrieve(turns: Sequence[Turn]) -> list[Grounding]:
            async with lock:
                if not grounded or grounded[-1][0] != turns:
                    grounded.append((turns, await _together(map(self.ground, turns))))
                return grounded[-1][1]

        async def reply(position: int) -> Reply:
            write = partial(self._write, choices[position], position, listener)
            ports = Ports(retrieve, lambda turns, chosen: _together(map(write, turns, chosen)))
            [reply] = await self._system.respond([turn], ports)
            self._metrics.count_reply(reply)
            return reply

        return await _together(map(reply, range(len(choices))))

    async def _write(
        self,
        settings: DecodingConfig,
        position: int,
        listener: Listener | None,
        turn: Turn,
        grounding: Grounding,
    ) -> Reply:
        # As with an index, the passages that count are in the grounding.
        arguments = turn.model_copy(update={"knowledge": []}), grounding, settings
        if listener is None:
            reply: Reply = await self._call("generation", partial(_ask, self._generate, *arguments))
            return reply
        begun = False

        async def stream() -> Outcome[Reply]:
            nonlocal begun
            if begun:  # another replica might not begin the reply in the same way
                raise Fault(503, "the replica was lost in the middle of the reply", "stream_broken")
            events = self._stream.remote(*arguments)
            try:
                async for event in events:
                    if isinstance(event, str):
                        begun = True
                        await listener(position, event)
            except asyncio.CancelledError:
                events.cancel()
                raise
            outcome: Outcome[Reply] = event
            return outcome

        return await self._call("generation", stream)

    async def _call[Result](
        self, stage: str, call: Callable[[], Awaitable[Outcome[Result]]]
    ) -> Result:
        metrics, started = self._metrics, time.perf_counter()
        try:
            with metrics.at_stage.labels(stage).track_inprogress():
                async with asyncio.timeout(self._system.config.serving.timeout_seconds):
                    outcome = await self._persist(stage, call)
        except TimeoutError:
            message = f"{stage} did not answer in time (serving.timeout_seconds)"
            raise Fault(503, message, "timeout") from None
        metrics.stage_seconds.labels(stage).observe(time.perf_counter() - started)
        metrics.batch.labels(stage).observe(outcome.batch)
        if isinstance(outcome.result, Fault):
            raise outcome.result
        return outcome.result

    async def _persist[Result](self, stage: str, call: Callable[[], Awaitable[Result]]) -> Result:
        """Replicas return their faults, so whatever Serve raises means that one was lost."""
        for _ in range(_ATTEMPTS):
            try:
                return await call()
            except Fault:
                raise
            except RequestCancelledError:
                raise asyncio.CancelledError from None
            except Exception as error:
                logger.warning("a call to %s was lost: %s", stage, type(error).__name__)
                self._metrics.retries.labels(stage).inc()
        raise Fault(503, f"no {stage} replica could answer", "unavailable")


async def _ask(method: Any, *arguments: Any) -> Outcome[Any]:
    response = method.remote(*arguments)
    try:
        outcome: Outcome[Any] = await response
        return outcome
    except asyncio.CancelledError:  # Serve passes on a hang-up, but not a timeout
        response.cancel()
        raise


async def _together[Result](calls: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Unlike gather, it stops the others when one fails, and starts no task for a single call."""
    pending = list(calls)
    if len(pending) == 1:
        return [await pending[0]]
    tasks = [asyncio.create_task(call) for call in pending]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
