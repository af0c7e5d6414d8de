"""Limits on one request. Sizes are checked on the raw JSON, before it is validated."""

from typing import Any

from groundray.config import LimitsConfig
from groundray.serving.faults import Fault

# Of any list or object that has no limit of its own. Validating a million would stall the ingress.
_MOST_ITEMS = 10_000
_MOST_FIELDS, _LONGEST_FIELD_NAME = 100, 100


def enforce(limits: LimitsConfig, name: str, what: str, amount: int | None) -> None:
    limit = getattr(limits, name)
    if amount is not None and amount > limit:
        message = f"{what} is {amount}, over the limit of {limit} (serving.limits.{name})"
        raise Fault(413 if name == "body_bytes" else 422, message, "limit_exceeded")


def check_sizes(body: Any, limits: LimitsConfig) -> None:
    if not isinstance(body, dict):
        return
    if len(body) > _MOST_FIELDS or max(map(len, body), default=0) > _LONGEST_FIELD_NAME:
        raise Fault(422, "the request has too many fields, or one with too long a name")
    messages, passages, personas = (_list(body, k) for k in ("messages", "knowledge", "persona"))
    enforce(limits, "messages", "the number of messages", len(messages))
    enforce(limits, "passages", "the number of passages", len(passages))
    enforce(limits, "personas", "the number of personas", len(personas))
    enforce(limits, "pairs", "passages times personas", len(passages) * len(personas))
    candidates, earlier = _list(body, "candidates"), _list(body, "speaker_history")
    enforce(limits, "passages", "the number of candidates", len(candidates))
    enforce(limits, "messages", "the length of speaker_history", len(earlier))
    said = messages + candidates + earlier
    for kind, texts in (("a message", said), ("a persona", personas)):
        longest = max(map(_characters, texts), default=0)
        enforce(limits, "message_characters", f"the length of {kind}", longest)
    others = [v for k, v in body.items() if k not in ("messages", "knowledge", "persona")]
    parts = sum(len(_list(message, "content")) for message in messages)
    if parts + sum(len(value) for value in others if isinstance(value, list | dict)) > _MOST_ITEMS:
        raise Fault(422, f"the request's other lists hold over {_MOST_ITEMS} items")


def _list(record: Any, key: str) -> list[Any]:
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, list) else []


def _characters(item: Any) -> int:
    """Of a text, of a message, or of a message in parts."""
    content = item.get("content") if isinstance(item, dict) else item
    texts = [part.get("text") for part in _list(item, "content") if isinstance(part, dict)]
    return sum(len(text) for text in (content, *texts) if isinstance(text, str))
