"""How many requests are let in. The surplus is refused before any work is spent on it."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ray import serve

from groundray.config import ServingConfig
from groundray.serving.faults import Fault
from groundray.serving.metrics import STAGES, Metrics

_SECONDS_BETWEEN_COUNTS = 1


class Admission:
    def __init__(self, config: ServingConfig, application: str, metrics: Metrics) -> None:
        self._config, self._application, self._metrics = config, application, metrics
        self._replicas = dict.fromkeys(STAGES, 0)
        self._admitted = 0
        self._draining = False
        metrics.admitted.set_function(lambda: self._admitted)
        metrics.capacity.set_function(self._capacity)

    def _capacity(self) -> int:
        """Requests pile up at the slower stage, which is the one that scales."""
        config = self._config
        total: int = max(
            max(1, count) * (config.max_requests or getattr(config, stage).max_requests)
            for stage, count in self._replicas.items()
        )
        return math.ceil(total / config.ingress_replicas)

    def check(self) -> None:
        if self._draining:
            raise Fault(503, "the server is shutting down", "draining")
        if self._admitted >= self._capacity():
            raise Fault(429, "the server is full; try again shortly", "overloaded")

    @contextmanager
    def slot(self) -> Iterator[None]:
        self.check()
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def drain(self) -> int:
        """Refuse new requests, and wait for the others. Returns how many there were."""
        self._draining, waited_for = True, self._admitted
        with suppress(TimeoutError):
            async with asyncio.timeout(self._config.drain_seconds):
                while self._admitted:
                    await asyncio.sleep(0.05)
        return waited_for

    async def health(self) -> str:
        """From counts: a call to a busy replica would queue, and make it look dead."""
        if not all(self._replicas.values()):
            await self._count()
        if self._draining:
            return "draining"
        return "ok" if all(self._replicas.values()) else "unavailable"

    async def watch(self) -> None:
        while True:
            await self._count()
            await asyncio.sleep(_SECONDS_BETWEEN_COUNTS)

    async def _count(self) -> None:
        with suppress(Exception):  # replicas keep answering while Serve's controller is away
            status = await asyncio.to_thread(serve.status)
            deployments = status.applications[self._application].deployments
            for stage in STAGES:
                states: dict[Any, int] = deployments[stage].replica_states
                self._replicas[stage] = states.get("RUNNING", 0)
                self._metrics.replicas.labels(stage).set(self._replicas[stage])
