"""An answer in the shape of OpenAI's chat completions, whole or as a stream of events."""

import json
import time
import uuid
from collections.abc import Sequence
from typing import Any

from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from groundray.config import SystemConfig
from groundray.dialogue import Reply
from groundray.serving.backend import Backend, Listener
from groundray.serving.bodies import ChatRequest
from groundray.serving.clipping import clip, sendable
from groundray.serving.faults import Fault, unexpected

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx would hold the events back
]


class Completion:
    def __init__(self, request: ChatRequest, config: SystemConfig, backend: Backend, model: str):
        self.request, self._backend = request, backend
        self._turn, self.choices = request.turn(), request.choices(config)
        self._head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": model,
        }

    async def replies(self, listener: Listener | None = None) -> list[Reply]:
        replies = await self._backend.respond(self._turn, self.choices, listener)
        return [clip(reply, self.request.stops, self.request.most_tokens) for reply in replies]

    async def whole(self) -> Response:
        replies = await self.replies()
        choices = [
            _ending(index, reply) | {"message": {"role": "assistant", "content": reply.reply}}
            for index, reply in enumerate(replies)
        ]
        body = {"object": "chat.completion", "choices": choices, "usage": _usage(replies)}
        return JSONResponse(self._head | body)

    def chunk(self, *choices: dict[str, Any], **others: Any) -> str:
        body = {"object": "chat.completion.chunk", "choices": choices, **others}
        return json.dumps(self._head | body)


class Stream(Response):
    """Begins with its first text, so that a fault before that still has its own status code."""

    def __init__(self, completion: Completion) -> None:
        super().__init__()
        self._completion = completion
        self._sent: dict[int, str] = {}
        self._begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        try:
            await self._write()
        except Exception as error:
            if not self._begun:
                raise
            fault = error if isinstance(error, Fault) else unexpected(error)
            await self._event(json.dumps(fault.for_openai()), last=True)

    async def _write(self) -> None:
        completion, request = self._completion, self._completion.request
        replies = await completion.replies(
            lambda index, settled: self._extend(index, sendable(settled, request.stops))
        )
        for index, reply in enumerate(replies):
            await self._extend(index, reply.reply)
            await self._event(completion.chunk(_ending(index, reply) | {"delta": {}}))
        if request.stream_options and request.stream_options.include_usage:
            await self._event(completion.chunk(usage=_usage(replies)))
        await self._event("[DONE]", last=True)

    async def _extend(self, index: int, text: str) -> None:
        sent = self._sent.get(index)
        if text == sent:
            return
        if not text.startswith(sent or ""):
            raise Fault(503, "the reply had to be started again", "stream_broken")
        self._sent[index] = text
        role = {"role": "assistant"} if sent is None else {}
        delta = role | {"content": text.removeprefix(sent or "")}
        await self._event(
            self._completion.chunk({"index": index, "delta": delta, "finish_reason": None})
        )

    async def _event(self, data: str, last: bool = False) -> None:
        if not self._begun:
            self._begun = True
            start = {"type": "http.response.start", "status": 200, "headers": [*_STREAM_HEADERS]}
            await self._send(start)
        body = f"data: {data}\n\n".encode()
        await self._send({"type": "http.response.body", "body": body, "more_body": not last})


def _ending(index: int, reply: Reply) -> dict[str, Any]:
    return {
        "index": index,
        "finish_reason": "stop" if reply.usage.complete else "length",
        "logprobs": None,
        "grounding": reply.model_dump(exclude={"id", "reply", "usage"}),
    }


def _usage(replies: Sequence[Reply]) -> dict[str, int]:
    read = max(reply.usage.prompt_tokens for reply in replies)
    written = sum(reply.usage.reply_tokens for reply in replies)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
