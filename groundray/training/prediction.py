"""Answering a file of turns."""

from collections.abc import Sequence
from typing import Any

from groundray.bot import Bot
from groundray.dialogue import Grounding, Turn
from groundray.progress import progress_bar
from groundray.systems.base import System

_CHUNK = 256


def predict_turns(
    system: System[Any], turns: Sequence[Turn], retrieval_only: bool = False
) -> list[Grounding]:
    if not retrieval_only:
        system.part("generator")
    bot = Bot(system)
    answer = bot.ground if retrieval_only else bot.respond
    predictions: list[Grounding] = []
    with progress_bar("predict", len(turns)) as bar:
        for start in range(0, len(turns), _CHUNK):
            predictions += answer(turns[start : start + _CHUNK])
            bar.update(len(predictions))
    return predictions
