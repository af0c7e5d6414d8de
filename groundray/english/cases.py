"""Whether a user asks about their own case, of a passage that tells several cases apart."""

import re
from collections import defaultdict

from groundray.english.words import stems

_OWN_AMOUNT = re.compile(
    r"\bwhat(?:.s| is) my\b|\b(?:to|for) me\b"
    r"|\b(?:what|how (?:many|much))\b.*\b(?:am i|(?:will|would|do) i (?:get|pay|have(?! to)))\b",
    re.IGNORECASE,
)
_OWN_THING = re.compile(r"(?:^(?:is|are|does|will)|\b(?:in|on|with)) my (\w+)", re.IGNORECASE)
_AMOUNT = re.compile(r"([$£€]|\b)(\d[\d,.]*) ?(%|[a-z]+)?", re.IGNORECASE)


def depends_on_user(question: str, passage: str) -> bool:
    if " if " in question:  # it names the case itself
        return False
    if _OWN_AMOUNT.search(question):
        amounts = defaultdict(set)
        for currency, number, unit in _AMOUNT.findall(passage):
            amounts[currency or unit.lower()].add(number)
        if any(len(numbers) > 1 for unit, numbers in amounts.items() if unit):
            return True
    thing = _OWN_THING.search(question)
    return thing is not None and len(_sorts(thing[1], passage)) > 1


def _sorts(noun: str, passage: str) -> set[str]:
    """The names that qualify a noun: Garden and Loft, for "room"."""
    singular = re.escape(noun.lower().removesuffix("s"))
    named = re.findall(rf"\b([A-Z][\w-]+) (?:[a-z]+ )?{singular}s?\b", passage)
    return {name for name in named if stems(name)}
