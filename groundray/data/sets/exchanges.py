"""What the readers of public sets share."""

from collections.abc import Iterator, Sequence
from typing import Any

from groundray.dialogue import Turn

Row = dict[str, str]


def turn_of(dialogue: str, said: Sequence[str], reply: str, **fields: Any) -> Iterator[Turn]:
    """Two speakers take turns, and the user spoke last. A blank question or reply is no turn."""
    roles = ["assistant", "user"] * len(said)
    pairs = zip(roles[-len(said) :], said, strict=True)
    messages = [{"role": role, "content": text.strip()} for role, text in pairs]
    if said[-1].strip() and reply.strip():
        own = {"id": f"{dialogue}/{len(said)}", "dialogue_id": dialogue, "reply": reply.strip()}
        yield Turn.model_validate(own | {"messages": messages, "persona_indices": []} | fields)
