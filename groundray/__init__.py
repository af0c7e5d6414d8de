"""Dialogue models grounded in knowledge passages and the user's persona."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from groundray.dialogue import Grounding, Message, Passage, Reply, Turn
from groundray.errors import GroundrayError

if TYPE_CHECKING:
    from groundray.bot import Bot

__all__ = ["Grounding", "GroundrayError", "Message", "Passage", "Reply", "Turn", "load"]


def load(
    model: str | PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    index: str | PathLike[str] | None = None,
) -> "Bot":
    """Open a model's folder or URL, or "pretrained". `overrides` maps dotted keys to values."""
    from groundray.bot import Bot
    from groundray.systems import open_model

    return Bot(open_model(model, {**(overrides or {}), **({"index": index} if index else {})}))
