"""Labels for the tagger of dialogue acts."""

from groundray.data.sets.daily import ACTS
from groundray.dialogue import Turn
from groundray.english.words import sentences


def labelled_act(turn: Turn) -> list[tuple[str, str]]:
    """An act belongs to a whole reply, so it is sure only of a reply of one sentence."""
    alone = turn.reply and len(sentences(turn.reply)) == 1
    return [(turn.reply or "", turn.kind or "")] if alone and turn.kind in ACTS else []


def acts_by_punctuation(turn: Turn) -> list[tuple[str, str]]:
    """For data with no labels at all."""
    said = (part for text in (turn.question, turn.reply or "") for part in sentences(text) if part)
    return [(part, "question" if part.endswith("?") else "inform") for part in said]
