"""What every HTTP request passes through: access, admission, the body's size, and the books."""

import asyncio
import time
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from groundray.config import ServingConfig
from groundray.serving.access import Access
from groundray.serving.admission import Admission
from groundray.serving.faults import Fault, logger, unexpected
from groundray.serving.limits import enforce
from groundray.serving.metrics import Metrics

_WORK = ("/v1/respond", "/v1/ground", "/v1/chat/completions")
_COUNTED = (*_WORK, "/v1/models", "/healthz", "/metrics")
# These hold no data, and a browser or a probe cannot send a key for them.
_KEYLESS = ("/", "/healthz", "/docs", "/openapi.json")
_KEYLESS_FOLDERS = ("/page/", "/static-offline-docs/")
_HUNG_UP = 499


@dataclass
class Gate:
    app: ASGIApp
    config: ServingConfig
    access: Access
    admission: Admission
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", "")) or "/"
        started, status = time.perf_counter(), 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._pass(Request(scope, receive), path, noting_status)
        except ClientDisconnect:
            pass
        except Exception as error:  # Serve would log its message
            fault = error if isinstance(error, Fault) else unexpected(error)
            if not status:
                await fault.response(path)(scope, receive, noting_status)
        finally:
            self._record(path, status or _HUNG_UP, time.perf_counter() - started)

    async def _pass(self, request: Request, path: str, send: Send) -> None:
        self.access.check_origin(request)
        if path not in _KEYLESS and not path.startswith(_KEYLESS_FOLDERS):
            self.access.check_key(request)
        if path not in _WORK or request.method != "POST":
            return await self.app(request.scope, request.receive, send)
        self.admission.check()
        body = [await self._read(request)]  # before taking a slot, which a slow sender would hold

        async def replay() -> Message:
            return {"type": "http.request", "body": body.pop()} if body else await request.receive()

        with self.admission.slot():
            await self.app(request.scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        limits, body = self.config.limits, bytearray()
        declared = int(request.headers.get("content-length", 0))
        enforce(limits, "body_bytes", "the body's size", declared)
        try:
            async with asyncio.timeout(self.config.timeout_seconds):
                async for chunk in request.stream():
                    body += chunk
                    enforce(limits, "body_bytes", "the body's size so far", len(body))
        except TimeoutError:
            raise Fault(408, "the body did not arrive in time (serving.timeout_seconds)") from None
        return bytes(body)

    def _record(self, path: str, status: int, seconds: float) -> None:
        route = path if path in _COUNTED else "other"  # a path may hold anything
        self.metrics.requests.labels(route, status).inc()
        if route in _WORK and status == 200:
            self.metrics.seconds.labels(route).observe(seconds)
        if self.config.access_log or (status >= 500 and route in _WORK):
            logger.warning("%s %d %.0f ms", route, status, 1000 * seconds)
