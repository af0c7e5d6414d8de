"""Training material for choosing a passage: the right one, and two kinds of wrong ones."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundray.data.dialogues import group_dialogues
from groundray.dialogue import Turn
from groundray.english.words import stems
from groundray.retrieval.windows import windows

_MOST_RIVALS = 15


class Contest(NamedTuple):
    turn: Turn
    answer: str
    given: list[str]  # the turn's other candidates, which in FoCus are about other landmarks
    same_document: list[str]  # what the dialogue's other turns drew on


def labelled_window(turn: Turn) -> str:
    """The part of the labelled passage that the reply drew on."""
    if turn.knowledge_index is None:
        return ""
    wanted = stems(turn.reply or turn.question)
    return max(windows(turn.knowledge[turn.knowledge_index]), key=lambda w: len(stems(w) & wanted))


def contests(turns: Sequence[Turn], seed: int) -> Iterator[Contest]:
    shuffler = random.Random(seed)

    def rivals(answer: str, texts: list[str]) -> list[str]:
        # A text that holds the answer, or is part of it, is not wrong.
        wrong = [text for text in dict.fromkeys(texts) if text not in answer and answer not in text]
        return shuffler.sample(wrong, min(len(wrong), _MOST_RIVALS))

    answers = [labelled_window(turn) for turn in turns]
    for dialogue in group_dialogues(turns):
        own = [answers[position] for position in dialogue]
        for turn, answer in zip((turns[position] for position in dialogue), own, strict=True):
            others = [p for index, p in enumerate(turn.knowledge) if index != turn.knowledge_index]
            given = [window for passage in others for window in windows(passage)]
            if not others:  # a log that kept only the passage that was used
                given = shuffler.choices(answers, k=_MOST_RIVALS)
            if answer:
                yield Contest(turn, answer, rivals(answer, given), rivals(answer, own))
