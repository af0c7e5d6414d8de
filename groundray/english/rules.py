"""The conditions that an English passage sets."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from groundray.english.words import NEGATION, Words, sentences, stems

_ITEM = re.compile(r"(?:^|\n)\s*(?:[*\u2022-]|\d+[.)])\s+")
_HEADING = re.compile(r"^\s*#.*\n", re.MULTILINE)
_IF_CLAUSE = re.compile(
    r"^if (?P<opening>.+?), (?=(?:then )?(?:you|your|we|they|it|the)\b)"
    r"|^if (?P<instruction>[^,]+),"
    r"|\b(?:if|as long as|provided(?: that)?) (?P<closing>[^.;:]+)",
    re.IGNORECASE,
)
_JOINT = re.compile(r",? (?:and|or) (?=you\b|your\b|they\b|it\b)", re.IGNORECASE)
_ALL = re.compile(r"\b(?:all|both|must|need to)\b", re.IGNORECASE)
_ANY = re.compile(r"\b(?:(?:one|any) of|either|includ\w+|for example|such as)\b", re.IGNORECASE)
_ITEM_END = re.compile(r"(?:\W+(and|or))?[\s.,;]*$", re.IGNORECASE)
_ANSWERED = re.compile(r"([^.?!]+)\?\W*(yes|no)\b", re.IGNORECASE)
_EXCEPTION = re.compile(r"\b(?:unless|except\w*|but|however|otherwise)\b", re.IGNORECASE)
_COVER = 0.7
_HEDGE = re.compile(
    r"\b(?:if|unless|provided|as long as|might|could|must|should|usually|normally|sometimes"
    r"|depend\w*|eligib\w+|qualif\w+|entitled|requir\w+|subject to|certain|some|who|when)\b"
    r"|\bmay(?! not)\b",
    re.IGNORECASE,
)


class Rule(NamedTuple):
    subject: str  # the headings and the sentences that the conditions belong to
    conditions: list[str]
    needs: Literal["all", "any"] | None  # None where the wording does not say
    is_whole: bool  # whether these conditions are all that there is to it


def is_hedged(passage: str) -> bool:
    """Whether what it says may not hold for everyone."""
    return bool(_HEDGE.search(passage) or _ITEM.search(passage))


def statements(facts: str) -> str:
    """Without the questions that the user answered."""
    return _ANSWERED.sub("", facts).strip()


def find_rule(passage: str) -> Rule | None:
    lead, *items = _ITEM.split(_HEADING.sub("", passage).strip())
    clauses = [
        found[found.lastgroup or 0]
        for sentence in sentences(lead)
        for found in _IF_CLAUSE.finditer(sentence)
        if not sentence[found.end() :].startswith(":")  # that one introduces the list
    ]
    if items:
        listed = [item.partition("\n\n")[0] for item in items]
        opening = sentences(lead)[-1]
        joints = " ".join(_ITEM_END.findall(item)[0] for item in listed).lower()
        needs_all = "and" in joints or bool(_ALL.search(opening))
        needs_any = "or" in joints or bool(_ANY.search(opening))
        conditions = [_ITEM_END.sub("", item) for item in listed]
        # "If you rent, and one of these applies:" holds a condition of its own.
        more = re.search(r"\b(?:if|when)\b.*(?:\w+ ){3}", opening.removesuffix("following apply:"))
        is_whole = not clauses and not more and "\n\n" not in items[-1]
    elif clauses:
        conditions = [part for clause in clauses for part in _JOINT.split(clause)]
        joints = " ".join(joint for clause in clauses for joint in _JOINT.findall(clause))
        needs_all, needs_any, is_whole = "and" in joints, "or" in joints, len(sentences(lead)) == 1
    else:
        return None
    needs: Literal["all", "any"] = "all" if needs_all else "any"
    is_whole = is_whole and not _EXCEPTION.search(lead)
    conditional = [sentence for sentence in sentences(lead) if _IF_CLAUSE.search(sentence)]
    subject = " ".join([*_HEADING.findall(passage), *([lead] if items else conditional)])
    return Rule(subject, conditions, needs if needs_all != needs_any else None, is_whole)


def stated(conditions: Sequence[str], facts: str) -> dict[str | None, bool]:
    """The user's own yes or no to each condition that they were asked. None stands for others."""
    answers: dict[str | None, bool] = {}
    for question, answer in _ANSWERED.findall(facts):
        words = stems(question)
        condition = max(conditions, key=lambda text: _likeness(stems(text), words), default="")
        wanted = stems(condition)
        # A part settles "ill or away" only with a yes, and "a parent of twins" only with a no.
        yes, either = answer.lower() == "yes", " or " in condition
        part_settles = yes == either and not (either and " and " in condition)
        least = max(min(len(wanted), len(words)), len(wanted) / 2) if part_settles else len(wanted)
        alike = len(wanted & words) > _COVER * least
        same = alike and bool(NEGATION.search(condition)) == bool(NEGATION.search(question))
        answers[condition if same else None] = yes
    return answers


def _likeness(one: Words, other: Words) -> float:
    return len(one & other) / (len(one | other) or 1)
