"""A short list of English profanity and insults. It is a floor, not moderation."""

import re
from collections.abc import Iterable

_USUAL = r"""
(?:mother)?fuck\w* (?:bull)?shit(?:s|ty|head|ting)? bitch\w* ass?holes? arseholes? bastards? cunts?
dickheads? wankers? twats? sluts? whores? idiots? morons? imbeciles? dumbass retard(?:s|ed)?
faggots? nigg(?:er|a)s? kill\syourself go\sto\shell shut\sup screw\syou piss\soff i\shate\syou
you\ssuck you(?:\W?re|\sare)\s(?:\w+\s){0,2}(?:stupid|dumb|ugly|worthless|pathetic|useless|loser)
(?:stupid|dumb|useless)\s(?:bot|machine|robot)
"""


class Abuse:
    def __init__(self, phrases: Iterable[str] = ()) -> None:
        patterns = "|".join([*_USUAL.split(), *map(re.escape, phrases)])
        self._pattern = re.compile(rf"(?<!\w)(?:{patterns})(?!\w)", re.IGNORECASE)

    def is_in(self, text: str) -> bool:
        return bool(self._pattern.search(" ".join(text.split())))
