"""The HTTP routes."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from groundray.config import SystemConfig
from groundray.dialogue import Grounding, Reply, Turn
from groundray.errors import GroundrayError, describe_fault
from groundray.serving.admission import Admission
from groundray.serving.backend import Backend
from groundray.serving.bodies import ChatRequest, TurnRequest
from groundray.serving.completions import Completion, Stream
from groundray.serving.faults import Fault
from groundray.serving.limits import check_sizes
from groundray.serving.metrics import Metrics

_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


def build_api(
    config: SystemConfig, model: str, backend: Backend, admission: Admission, metrics: Metrics
) -> FastAPI:
    api: FastAPI = FastAPIOffline(
        title="groundray", redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    card = {"id": model, "object": "model", "created": int(time.time()), "owned_by": "groundray"}
    card["has_index"] = config.index is not None

    async def within_limits(request: Request) -> None:
        with suppress(ValueError, RecursionError):  # not JSON: validation will say so
            check_sizes(await request.json(), config.serving.limits)

    work = APIRouter(dependencies=[Depends(within_limits)])

    @work.post("/v1/respond")
    async def respond(request: TurnRequest) -> Reply:
        """Choose a passage and personas, and write the reply."""
        settings = request.decoding.over(config.decoding, config.serving.limits)
        return (await backend.respond(request.turn(), [settings]))[0]

    @work.post("/v1/ground")
    async def ground(turn: Turn) -> Grounding:
        """Choose a passage and personas."""
        return await backend.ground(turn)

    @work.post("/v1/chat/completions")
    async def chat(request: ChatRequest) -> Response:
        """OpenAI's protocol. Each choice also has a `grounding`."""
        completion = Completion(request, config, backend, model)
        return Stream(completion) if request.stream else await completion.whole()

    @api.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/v1/models/{name}")
    async def one_model(name: str) -> dict[str, Any]:
        if name != model:
            raise Fault(404, f"this server's model is {model!r}", "model_not_found")
        return card

    @api.get("/healthz")
    async def health() -> JSONResponse:
        """200 once both deployments can answer."""
        status = await admission.health()
        return JSONResponse({"status": status}, 200 if status == "ok" else 503)

    @api.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @api.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    api.include_router(work)
    api.mount("/page", StaticFiles(directory=_PAGE))
    for kind in (Fault, GroundrayError, HTTPException, RequestValidationError, ValidationError):
        api.add_exception_handler(kind, _explain)
    _offer_key(api.openapi())
    return api


async def _explain(request: Request, error: Exception) -> Response:
    # FastAPI's own answers echo the input, and fail on any that JSON cannot hold.
    if isinstance(error, RequestValidationError | ValidationError):
        fault = Fault(422, describe_fault(error.errors()[0]))
    elif isinstance(error, HTTPException):
        fault = Fault(error.status_code, error.detail)
    else:
        fault = error if isinstance(error, Fault) else Fault(422, str(error))
    response = fault.response(request.scope["path"])
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _offer_key(schema: dict[str, Any]) -> None:
    """Gives /docs its Authorize button."""
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}, {}]
