"""Replies as things to choose among: with what came before and after them, and as candidates."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundray.data.dialogues import group_dialogues
from groundray.dialogue import Turn


class Session(NamedTuple):
    reply: str
    history: Sequence[str] = ()
    future: Sequence[str] = ()


def sessions(turns: Sequence[Turn]) -> Iterator[tuple[int, Turn, Session]]:
    """Of each turn with a reply, after its dialogue's number. Later turns supply its future."""
    for number, dialogue in enumerate(group_dialogues(turns)):
        own = [turn for turn in map(turns.__getitem__, dialogue) if turn.reply]
        whole = max(([*turn.utterances, turn.reply or ""] for turn in own), key=len, default=[])
        for turn in own:
            said = [*turn.utterances, turn.reply or ""]
            later = whole[len(said) :] if whole[: len(said)] == said else []
            yield number, turn, Session(said[-1], said[:-1], turn.future or later)


class Rivals:
    """Draws wrong replies, from other dialogues where there are enough."""

    def __init__(self, replies: Sequence[str], dialogues: Sequence[int], seed: int) -> None:
        self._replies, self._dialogues, self._chance = replies, dialogues, random.Random(seed)
        self._distinct = list({reply: i for i, reply in enumerate(replies)}.values())

    def draw(self, position: int, count: int) -> list[int]:
        """Positions of `count` distinct replies, or of as many as there are."""
        some = self._chance.sample(self._distinct, min(4 * count + 8, len(self._distinct)))
        wrong = [i for i in some if self._replies[i] != self._replies[position]]
        return sorted(wrong, key=lambda i: self._dialogues[i] == self._dialogues[position])[:count]


def with_candidates(turns: Sequence[Turn], count: int) -> list[Turn]:
    """Each turn that has a reply gets it among its candidates, which are drawn if it has none."""
    dialogue_of = {i: d for d, dialogue in enumerate(group_dialogues(turns)) for i in dialogue}
    answered = [position for position, turn in enumerate(turns) if turn.reply]
    replies = [turns[position].reply or "" for position in answered]
    rivals = Rivals(replies, [dialogue_of[position] for position in answered], seed=0)
    completed = list(turns)
    for place, position in enumerate(answered):
        turn, reply = turns[position], replies[place]
        candidates = list(turn.candidates) or [replies[i] for i in rivals.draw(place, count - 1)]
        if candidates:
            candidates += [reply] * (reply not in candidates)  # last, so that it loses every tie
            completed[position] = turn.model_copy(update={"candidates": candidates})
    return completed
