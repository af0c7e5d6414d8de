"""What the wording of an English message says about where the user wants to go."""

import re
from functools import partial
from typing import Literal, NamedTuple

from groundray.english.abuse import Abuse

_pattern = partial(re.compile, flags=re.IGNORECASE)
_ABOUT = r"(?:(?:talk|chat|speak|hear|know|learn|tell me)(?:ing)?(?: more)? about|discuss(?:ing)?)"
_AWAY = _pattern(
    rf"\b(?:(?:don\W?t|do not|not) (?:want|wanna|like|care)(?: to)?|stop|rather not|let\W?s not) "
    rf"{_ABOUT}(?P<topic>[^.,;!?]*)|\b(?:change the (?:subject|topic)|something else|"
    r"enough (?:about|of)(?P<enough>[^.,;!?]*)|(?:this|that)(?: is|\W?s) boring|move on)"
)
_TOWARD = _pattern(rf"\b(?:{_ABOUT}|(?:what|how) about|interested in) (?P<topic>[^.,;!?]+)")
_NO = _pattern(
    r"\b(?:no|nope|nah|not|never|hated?|dislike|awful|terrible|bad|boring)\b|n['\u2019]t\b"
)
_YES = _pattern(
    r"\b(?:yes|yeah|yep|sure|ok(?:ay)?|of course|loved?|liked?|great|good|amazing|agree|same|"
    r"me too|i do|i have|i did)\b"
)
_CRITICAL = _pattern(
    r"\byou(?:\W?re| are) (?:\w+ )?(?:wrong|boring|bad at|not making sense)|\bmakes no sense\b"
)
_ABUSE = Abuse()

Answer = Literal["yes", "no", "other"]


class Navigation(NamedTuple):
    away: bool
    toward: str | None
    rest: str  # the message, without what it turns away from


def navigation(text: str) -> Navigation:
    rest = _AWAY.sub(" ", text)
    toward = _TOWARD.search(rest)
    return Navigation(rest != text, toward["topic"] if toward else None, rest)


def answer(text: str) -> Answer:
    return "no" if _NO.search(text) else "yes" if _YES.search(text) else "other"


def hostility(text: str) -> Literal["offensive", "critical"] | None:
    return "offensive" if _ABUSE.is_in(text) else "critical" if _CRITICAL.search(text) else None
