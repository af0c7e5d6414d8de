"""The checks on a written reply: that it follows from its passages, and leaves nothing out."""

import re
from collections.abc import Sequence

from groundray.dialogue import Candidate, Grounding, Turn
from groundray.english import questions
from groundray.english.words import (
    ADDRESSES_USER,
    NEGATION,
    Words,
    all_stems,
    names,
    sentences,
    stems,
)
from groundray.reranking.entailment import Entailment

_TRIES = 3  # candidates that are put to the entailment model
_NEW_WORDS = 3  # content words from neither the passages, the persona nor the question
_SAYS_YES_OR_NO = re.compile(
    r"(?:^|[.!?]\s+)\W*(?:\w+,\s+)?(?:(?P<yes>yes|yeah|yep|absolutely|certainly|definitely|correct)"
    r"|(?P<no>no|nope|unfortunately not|not at all))\s*(?:[,.!;:\u2013\u2014-]|$|(?:it|you|we)\b)"
    r"|^\W*(?P<plain_yes>yes)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_QUALIFIER = re.compile(
    r"\b(?:except\w*|unless|only|if|must|closed|(?:under|over|up to|at least) \d+)\b", re.IGNORECASE
)
_ASKS_FIGURE = re.compile(
    r"\b(?:how (?:much|many|long|old|far|often)|when|what (?:time|year|date)|price|cost|fee)\b",
    re.IGNORECASE,
)
_SECOND_PERSON = {"i": "you", "i'm": "you're", "am": "are", "my": "your", "me": "you"}


class Support:
    def __init__(self, entailment: Entailment, threshold: float) -> None:
        self._entailment, self._threshold = entailment, threshold

    def first_sound(
        self, turn: Turn, grounding: Grounding, candidates: Sequence[Candidate]
    ) -> Candidate | None:
        passage = " ".join(passage.content for passage in grounding.knowledge)
        facts = " ".join(persona.text for persona in grounding.persona)
        distinct = {candidate.text: candidate for candidate in candidates}
        worded = (
            candidate
            for candidate in distinct.values()
            if candidate.complete
            and _answers(candidate.text, turn.question, grounding)
            and keeps_to_words(candidate.text, passage, facts, turn.question)
        )
        for _, candidate in zip(range(_TRIES), worded, strict=False):
            if self.is_entailed(candidate.text, passage, facts):
                return candidate
        return None

    def is_entailed(self, reply: str, passage: str, facts: str = "") -> bool:
        addressed = " ".join(_SECOND_PERSON.get(word.lower(), word) for word in facts.split())
        copied = {part.rstrip(".") for part in sentences(passage)}
        said = sentences(_SAYS_YES_OR_NO.sub(" ", reply))
        claim = " ".join(part for part in said if part.rstrip(".") not in copied)
        premise = f"{addressed} {passage}".strip()
        return not claim or self._entailment(premise, claim) >= self._threshold


def keeps_to_words(reply: str, passage: str, facts: str, question: str) -> bool:
    """It brings no figure or name of its own, and drops no "not" from what it draws on."""
    given = f"{passage} {facts}"
    new = stems(reply) - all_stems([given, question])
    if len(new) > _NEW_WORDS or new & names(reply) or _numbers(reply) - _numbers(given):
        return False
    own = stems(reply) - stems(facts)
    limited = [part for part in _drawn_on(own, passage) if _qualifiers(part)]
    to_user = all_stems(part for part in sentences(reply) if ADDRESSES_USER.search(part))
    negated = [part for part in _drawn_on(to_user, facts) if NEGATION.search(part)]
    needed = set().union(*map(_qualifiers, limited + negated))
    invented = "not" in _qualifiers(reply) - _qualifiers(given)
    return bool(own & stems(passage)) and needed <= _qualifiers(reply) and not invented


def _answers(reply: str, question: str, grounding: Grounding) -> bool:
    verdict = grounding.reading and grounding.reading.verdict
    said = {"no" if found["no"] else "yes" for found in _SAYS_YES_OR_NO.finditer(reply)}
    if said - {verdict}:
        return False
    if questions.is_polar(question) and not said:  # "You can bring it" is a yes in other words
        return False
    passage = " ".join(passage.quotation for passage in grounding.knowledge)
    if not _ASKS_FIGURE.search(question) or not _numbers(passage):
        return True
    if questions.is_personal(question):  # one of several figures might be someone else's
        return _numbers(passage) <= _numbers(reply)
    match = {part: len(stems(part) & stems(question)) for part in sentences(passage)}
    best = " ".join(part for part, count in match.items() if count == max(match.values()))
    return bool(_numbers(reply) & (_numbers(best) or _numbers(passage)))


def _drawn_on(words: Words, text: str) -> list[str]:
    """The sentences that supply at least two of the words, or all that they have."""
    return [
        s for s in sentences(text) if stems(s) and len(stems(s) & words) >= min(2, len(stems(s)))
    ]


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _qualifiers(text: str) -> set[str]:
    found = {word.lower() for word in _QUALIFIER.findall(text)}
    return found | {"not"} if NEGATION.search(text) else found
