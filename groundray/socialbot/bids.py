"""What a response generator is told, and what it may offer."""

import random
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from groundray.authoring.scripts import Script
from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, ScoredPassage, Turn
from groundray.socialbot.state import State


class Priority(IntEnum):
    UNIVERSAL_FALLBACK = 1
    WEAK_CONTINUE = 2
    CAN_START = 3
    STRONG_CONTINUE = 4
    FORCE_START = 5


class PromptPriority(IntEnum):
    GENERIC = 1
    CONTEXTUAL = 2
    CURRENT_TOPIC = 3
    FORCE_START = 4


class Situation(NamedTuple):
    turn: Turn
    grounding: Grounding
    state: State
    settings: DecodingConfig
    chance: random.Random

    def has_said(self, text: str) -> bool:
        return any(text in m.content for m in self.turn.messages if m.role == "assistant")


class Bid(NamedTuple):
    """A response or a prompt. `entity` is the one under discussion if it is chosen."""

    text: str
    priority: int
    entity: str | None
    needs_prompt: bool = False
    node: str | None = None
    expects: str | None = None
    passages: Sequence[ScoredPassage] = ()


class Responder:
    name: str

    def respond(self, now: Situation) -> Bid | Script[Bid | None] | None:
        """A generator that needs a network returns a script."""
        return None

    def prompt(self, now: Situation) -> Bid | None:
        return None
