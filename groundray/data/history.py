"""Giving a turn the model's own earlier replies."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from groundray.data.dialogues import group_dialogues
from groundray.dialogue import Message, Reply, Turn

_Key = tuple[int, tuple[str, ...]]  # a dialogue, and the questions asked in it so far


def respond_in_order(
    turns: Sequence[Turn], respond: Callable[[Sequence[Turn]], list[Reply]], own: bool
) -> list[Reply]:
    """Answer earlier turns first, and put their replies where a later turn has none.

    With `own`, the replies in the data are removed first. An earlier question that is not itself
    among the turns then stays unanswered.
    """
    dialogue_of = {i: d for d, dialogue in enumerate(group_dialogues(turns)) for i in dialogue}
    if own:
        turns = [without_replies(turn) for turn in turns]
    keys = [(dialogue_of[i], _questions(turn.messages)) for i, turn in enumerate(turns)]

    def wave(index: int) -> int:
        return len(keys[index][1]) if any(_unanswered(turns[index].messages)) else 0

    said: dict[_Key, str] = {}
    replies: dict[int, Reply] = {}
    for _, group in groupby(sorted(range(len(turns)), key=wave), key=wave):
        indices = list(group)
        filled = [_fill(turns[index], dialogue_of[index], said) for index in indices]
        for index, reply in zip(indices, respond(filled), strict=True):
            replies[index], said[keys[index]] = reply, reply.reply
    return [replies[index] for index in range(len(turns))]


def without_replies(turn: Turn) -> Turn:
    messages = [message for message in turn.messages if message.role != "assistant"]
    return turn.model_copy(update={"messages": messages})


def _questions(messages: Sequence[Message]) -> tuple[str, ...]:
    return tuple(message.content for message in messages if message.role == "user")


def _unanswered(messages: Sequence[Message]) -> Iterator[int]:
    """Positions of the questions that directly follow another."""
    roles = [message.role for message in messages]
    return (i for i in range(1, len(roles)) if roles[i - 1] == roles[i] == "user")


def _fill(turn: Turn, dialogue: int, said: dict[_Key, str]) -> Turn:
    messages = list(turn.messages)
    for position in reversed(list(_unanswered(turn.messages))):
        if reply := said.get((dialogue, _questions(turn.messages[:position]))):
            messages.insert(position, Message(role="assistant", content=reply))
    return turn.model_copy(update={"messages": messages})
