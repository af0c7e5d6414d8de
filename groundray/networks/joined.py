"""A dialogue as one text, with the end token between its utterances."""

from collections.abc import Sequence
from itertools import chain

from groundray.networks.tokens import Tokens, fair_share

_UTTERANCES = 16


def join(
    tokens: Tokens, facts: Sequence[str], said: Sequence[str], cues: Sequence[str], room: int
) -> tuple[list[int], bool]:
    """Its ids, and whether a fact, a cue or the last utterance was cut. Old utterances go first."""
    before, during, after = (
        tokens.encode([text.strip() for text in texts if text.strip()])
        for texts in (facts, said[-_UTTERANCES:], cues)
    )
    dialogue = _separated(tokens, during)
    room -= len(before + after)  # for their separators
    cap = fair_share([*map(len, before + after), len(dialogue)], room)
    cut = any(len(ids) > cap for ids in before + during[-1:] + after)
    parts = [ids[:cap] for ids in before] + [dialogue[-cap:]] + [ids[:cap] for ids in after]
    return _separated(tokens, [part for part in parts if part]) or [tokens.end], cut


def _separated(tokens: Tokens, parts: Sequence[list[int]]) -> list[int]:
    return list(chain(*([*ids, tokens.end] for ids in parts)))[:-1]
