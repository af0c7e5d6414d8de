"""The HTTP API."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from groundray.dialogue import Grounding, Reply, Turn
from groundray.errors import GroundrayError, describe_fault, last_line
from groundray.stages import Ports
from groundray.systems.base import System

_HEALTH_SECONDS = 5


def build_api(system: System[Any], ports: Ports, ready: Callable[[], Awaitable[Any]]) -> FastAPI:
    api = FastAPI(title="groundray", redoc_url=None)

    @api.post("/v1/respond")
    async def respond(turn: Turn) -> Reply:
        """Choose a passage and personas, and write the reply."""
        return (await system.respond([turn], ports))[0]

    @api.post("/v1/ground")
    async def ground(turn: Turn) -> Grounding:
        """Choose a passage and personas."""
        return (await ports.retrieve([turn]))[0]

    @api.get("/healthz")
    async def health() -> JSONResponse:
        """200 once both deployments can answer."""
        try:
            await asyncio.wait_for(ready(), _HEALTH_SECONDS)
        except Exception:
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    @api.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer echoes the input, and fails on any that JSON cannot hold.
        return JSONResponse({"detail": describe_fault(error.errors()[0])}, 422)

    @api.exception_handler(GroundrayError)
    async def refused(request: Request, error: GroundrayError) -> JSONResponse:
        return JSONResponse({"detail": last_line(error)}, 422)

    return api
