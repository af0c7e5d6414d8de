"""The load benchmark's HTTP clients."""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import NamedTuple

import aiohttp
import numpy as np


class Answer(NamedTuple):
    status: int  # 0 if the connection failed
    seconds: float
    words: int
    retry_after: bool


class Run(NamedTuple):
    answers: list[Answer]
    seconds: float

    def having(self, status: int) -> list[Answer]:
        return [answer for answer in self.answers if answer.status == status]

    @property
    def rate(self) -> float:
        return len(self.having(200)) / self.seconds

    def milliseconds(self, percentile: float, status: int = 200) -> int | None:
        times = [answer.seconds for answer in self.having(status)]
        return round(1000 * np.percentile(times, percentile)) if times else None


def _session(url: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        url, connector=aiohttp.TCPConnector(limit=0), headers={"content-type": "application/json"}
    )


async def _post(session: aiohttp.ClientSession, body: bytes) -> Answer:
    started = time.perf_counter()
    try:
        async with session.post("/v1/respond", data=body) as response:
            content = await response.read()
    except (aiohttp.ClientError, TimeoutError):
        return Answer(0, time.perf_counter() - started, 0, False)
    seconds = time.perf_counter() - started
    words = len(json.loads(content)["reply"].split()) if response.status == 200 else 0
    return Answer(response.status, seconds, words, "Retry-After" in response.headers)


async def closed_loop(
    url: str, bodies: Iterator[bytes], clients: int, seconds: float, most: int
) -> Run:
    """Each client asks again as soon as it is answered. Those under way at the end are awaited."""
    answers: list[Answer] = []
    tickets = iter(range(most))
    started = time.perf_counter()

    async def client() -> None:
        while time.perf_counter() - started < seconds and next(tickets, None) is not None:
            answers.append(await _post(session, next(bodies)))

    async with _session(url) as session:
        await asyncio.gather(*(client() for _ in range(clients)))
    return Run(answers, time.perf_counter() - started)


async def open_loop(url: str, bodies: Iterator[bytes], rate: float, seconds: float) -> Run:
    """Requests arrive at a steady rate, whether or not the earlier ones were answered."""
    started, tasks = time.perf_counter(), []
    async with _session(url) as session:
        for number in range(int(rate * seconds)):
            await asyncio.sleep(started + number / rate - time.perf_counter())
            tasks.append(asyncio.create_task(_post(session, next(bodies))))
        answers = await asyncio.gather(*tasks)
    return Run(answers, time.perf_counter() - started)
