"""Cutting a reply at `stop` and at `max_tokens`."""

import re
from collections.abc import Sequence

from groundray.dialogue import Reply


def clip(reply: Reply, stops: Sequence[str], most_tokens: int | None) -> Reply:
    """`usage.complete` stays true unless it is the length that ends the text."""
    text, usage = reply.reply, reply.usage
    if most_tokens and usage.reply_tokens > most_tokens:  # no search wrote it, so these are words
        text = text[: [word.end() for word in re.finditer(r"\S+", text)][:most_tokens][-1]]
        usage = usage.model_copy(update={"reply_tokens": most_tokens, "complete": False})
    if (end := _first_stop(text, stops)) < len(text):
        text, usage = text[:end], usage.model_copy(update={"complete": True})
    return reply.model_copy(update={"reply": text, "usage": usage})


def sendable(settled: str, stops: Sequence[str]) -> str:
    """Up to a stop, or to what may yet turn out to be the start of one."""
    end = _first_stop(settled, stops)
    for start in range(max(0, len(settled) - max(map(len, stops), default=0)), end):
        if any(stop.startswith(settled[start:]) for stop in stops):
            return settled[:start]
    return settled[:end]


def _first_stop(text: str, stops: Sequence[str]) -> int:
    return min((text.index(stop) for stop in stops if stop in text), default=len(text))
