"""Which turns belong to one conversation."""

import hashlib
import random
from collections.abc import Sequence

from groundray.data.spool import Subset
from groundray.dialogue import Turn


def opening(turn: Turn, position: int) -> bytes:
    """A digest of the persona and the first exchange: the texts of all may not fit in memory."""
    said = (*turn.utterances, turn.reply or f"#{position}")[:2]
    return hashlib.sha256(repr((turn.persona, said)).encode()).digest()


def group_dialogues(turns: Sequence[Turn]) -> list[list[int]]:
    """Positions of the turns of each dialogue, in the file's order.

    Without a `dialogue_id`, turns belong together when they share the persona and the opening
    exchange.
    """
    groups: dict[str | bytes, list[int]] = {}
    for position, turn in enumerate(turns):
        groups.setdefault(turn.dialogue_id or opening(turn, position), []).append(position)
    return list(groups.values())


def split_dialogues(
    turns: Sequence[Turn], share: float, seed: int, limit: float = 2000
) -> tuple[Sequence[Turn], list[Turn]]:
    """The turns to train on, and whole dialogues held out: `share` of the turns, or `limit`."""
    dialogues = group_dialogues(turns)
    random.Random(seed).shuffle(dialogues)
    held: set[int] = set()
    for dialogue in dialogues[:-1]:
        if len(held) >= min(share * len(turns), limit):
            break
        held.update(dialogue)
    return (
        Subset(turns, (position for position in range(len(turns)) if position not in held)),
        [turns[position] for position in sorted(held)],
    )
