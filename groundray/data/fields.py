"""A turn's fields as people write them, in the names and shapes that `Turn` takes."""

import ast
import json
import re
from functools import lru_cache
from typing import Any

from groundray.data.tables import column_name
from groundray.dialogue import Turn

_OTHER_NAMES = {
    "question": "user customer query prompt user_message customer_message",
    "reply": "answer response assistant agent agent_reply",
    "dialogue_id": "dialog_id conversation_id chat_id session_id ticket_id thread_id",
    "role": "speaker sender author from",
    "content": "text message body",
}
_MEANT = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_ROLES = {
    "user": "user customer client visitor human caller",
    "assistant": "assistant agent bot support operator gpt",
    "system": "system developer",
}
_ROLE_OF = {other: role for role, others in _ROLES.items() for other in others.split()}
_TEXT_LISTS = ("persona", "knowledge", "documents", "candidates", "speaker_history", "future")
_LISTS = frozenset((*_TEXT_LISTS, "must_contain", "must_not_contain", "persona_indices"))
_NUMBERED = re.compile(r"(persona|knowledge)_?\d+")
_LITERAL = re.compile(r"""\[\s*(?:['"{]|\]$)|\{\s*['"]""")


@lru_cache(maxsize=256)
def _names(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Another name counts only where the field has none of its own, and there are no `messages`."""
    plain = [name if (name := column_name(k)) in Turn.model_fields else k for k in keys]
    if "messages" not in plain:
        plain = list(map(column_name, keys))
        plain = [name if _MEANT.get(name) in plain else _MEANT.get(name, name) for name in plain]
    return tuple(plain)


def names(keys: set[str]) -> set[str]:
    return set(_names(tuple(keys)))


def renamed(fields: dict[str, Any]) -> dict[str, Any]:
    own = _names(tuple(fields))
    if len(set(own)) < len(own):
        twice = next(name for name in own if own.count(name) > 1)
        both = " and ".join(key for key, name in zip(fields, own, strict=True) if name == twice)
        raise ValueError(f"{both} could each be the {twice}; rename the one that is not")
    return dict(zip(own, fields.values(), strict=True))


def from_cells(row: dict[str, Any]) -> dict[str, Any]:
    """A cell may hold a list, as JSON or as Python prints it. So may numbered columns."""
    fields: dict[str, Any] = {}
    for name, cell in row.items():
        if numbered := _NUMBERED.fullmatch(name):
            fields.setdefault(f"{numbered[1]} columns", []).append(cell)
        elif isinstance(cell, str) and name in (*_LISTS, "messages", "state"):
            fields[name] = _literal(name, cell) if _LITERAL.match(cell) else cell
        else:
            fields[name] = cell
    for name in ("persona", "knowledge"):
        if (cells := fields.pop(f"{name} columns", None)) is not None:
            filled = [str(cell) for cell in cells if cell is not None]
            if fields.get(name) or None in cells[: len(filled)]:  # an index would point elsewhere
                raise ValueError(f"fill the numbered {name} columns from the first, and no other")
            fields[name] = filled
    return fields


def _literal(name: str, cell: str) -> Any:
    try:
        return json.loads(cell)
    except json.JSONDecodeError as error:
        # NumPy prints no commas, and Python would join such strings into one.
        if not re.search(r"""['"]\s+['"]""", cell):
            try:
                return ast.literal_eval(cell)
            except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
                pass
        raise ValueError(f"{name} starts as a list, and is not valid JSON: {error.msg}") from None


def tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """Nulls are left out, but for `knowledge_index`, whose null is a label."""
    own = {k: v for k, v in fields.items() if v is not None or k == "knowledge_index"}
    if isinstance(indices := own.get("persona_indices"), str):
        own["persona_indices"] = [part for part in re.split(r"[\s,;|\[\]]+", indices) if part]
    own |= {name: [own[name]] for name in _LISTS & own.keys() if not isinstance(own[name], list)}
    if isinstance(messages := own.get("messages"), str):
        own["messages"] = [{"role": "user", "content": messages}]
    elif isinstance(messages, list):
        own["messages"] = [message(one) if isinstance(one, dict) else one for one in messages]
    return own


def message(fields: dict[str, Any]) -> dict[str, Any]:
    own = fields if fields.keys() == {"role", "content"} else renamed(fields)
    role, content = own.get("role"), own.get("content")
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        content = "\n".join(str(part["text"]) for part in content)  # OpenAI's parts
    if (known := _ROLE_OF.get(str(role).strip().lower())) is None:
        raise ValueError(f"the role {role!r} is unknown; write user, assistant or system")
    return {"role": known, "content": content}
