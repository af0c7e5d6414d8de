"""What goes wrong with a request: what its client is told, and what is logged."""

import json
import logging
import traceback
from typing import Any

from starlette.responses import Response

# Serve gives this logger its handlers, and adds the request's id to each line.
logger = logging.getLogger("ray.serve")

_OPENAI_ROUTES = ("/v1/chat", "/v1/models")
_LONGEST_MESSAGE = 500
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


class Fault(Exception):
    """The message may quote the request, so it goes to the client and never to a log."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(status, message, code)
        self.status, self.message, self.code = status, message[:_LONGEST_MESSAGE], code

    def for_openai(self) -> dict[str, Any]:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _TYPES.get(self.status, usual)
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}

    def response(self, path: str) -> Response:
        status, body = self.status, {"detail": self.message}
        if any(route in path for route in _OPENAI_ROUTES):
            status, body = 400 if status == 422 else status, self.for_openai()
        # Escaped to ASCII, since a message may quote a lone surrogate.
        return Response(json.dumps(body), status, _HEADERS.get(status), "application/json")


def unexpected(error: Exception) -> Fault:
    """Log where it happened, but not its message, which may quote the conversation."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s at\n%s", type(error).__name__, frames)
    return Fault(500, f"the server failed with {type(error).__name__}; its log says where")
