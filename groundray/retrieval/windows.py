"""Long passages are judged by their best few sentences."""

import textwrap

from groundray.data.words import sentences
from groundray.dialogue import Passage

# About the longest passage in FoCus, whose labels the selector was designed on.
_WINDOW_CHARACTERS = 520


def windows(passage: Passage) -> list[str]:
    """Runs of whole sentences, each with the passage's title."""
    if len(passage.text) <= _WINDOW_CHARACTERS:
        return [passage.content]
    runs = [""]
    for sentence in sentences(passage.text):
        for piece in textwrap.wrap(sentence, _WINDOW_CHARACTERS):
            if len(runs[-1]) + len(piece) > _WINDOW_CHARACTERS:
                runs.append("")
            runs[-1] = f"{runs[-1]} {piece}".lstrip()
    return [passage.model_copy(update={"text": run}).content for run in runs]
