"""Which turns belong to one conversation."""

import random
from collections.abc import Sequence

from groundray.dialogue import Turn

_Exchanges = tuple[str, ...]


def group_dialogues(turns: Sequence[Turn]) -> list[list[int]]:
    """Positions of the turns of each dialogue, in the file's order.

    Without a `dialogue_id`, turns belong together when they share the persona and the opening
    exchange.
    """
    groups: dict[str | tuple[_Exchanges, _Exchanges], list[int]] = {}
    for position, turn in enumerate(turns):
        said = [message.content for message in turn.messages if message.role != "system"]
        opening = (*said, turn.reply or f"#{position}")[:2]
        groups.setdefault(turn.dialogue_id or (tuple(turn.persona), opening), []).append(position)
    return list(groups.values())


def split_dialogues(
    turns: Sequence[Turn], share: float, seed: int, limit: int = 2000
) -> tuple[list[Turn], list[Turn]]:
    """The turns to train on, and whole dialogues held out: `share` of the turns, or `limit`."""
    dialogues = group_dialogues(turns)
    random.Random(seed).shuffle(dialogues)
    held: set[int] = set()
    for dialogue in dialogues[:-1]:
        if len(held) >= min(share * len(turns), limit):
            break
        held.update(dialogue)
    return (
        [turn for position, turn in enumerate(turns) if position not in held],
        [turn for position, turn in enumerate(turns) if position in held],
    )
