"""A yes or a no, given only where the passage and what is known of the user settle it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from groundray.config import ReaderConfig
from groundray.english.questions import asked, is_personal
from groundray.english.rules import Rule, find_rule, is_hedged, stated, statements
from groundray.english.words import stems
from groundray.reranking.reader import Inquiry, decides

_MOST_CONDITIONS = 8
_SURE = math.log(0.9)
_SHARED_WORDS = 0.6  # of a condition's: with fewer, the reader would be guessing


class Verdict(NamedTuple):
    answer: Literal["yes", "no"] | None = None
    open_condition: str | None = None


def verdict(passage: str, facts: str, question: str, config: ReaderConfig) -> Inquiry[Verdict]:
    if not is_hedged(passage):
        if stated([], facts):  # the user was asked about a condition that is not seen here
            return Verdict()
        [answer] = yield [decides(passage, facts, question)]
        if answer.yes > math.log(config.yes_threshold):
            # It takes for granted that the user is within any limit, and has whatever is needed.
            return Verdict(None if is_personal(question) else "yes")
        return Verdict("no" if answer.no > math.log(config.no_threshold) else None)
    # Asked about a whole rule, the reader says yes whoever asks. So each condition is asked alone.
    rule = find_rule(passage)
    if rule is None or len(rule.conditions) > _MOST_CONDITIONS or not _is_about(rule, question):
        return Verdict()
    if asked(question) != question:
        facts = f"{facts} {question.removesuffix(asked(question))}".strip()
    said = stated(rule.conditions, facts)
    met = yield from _conditions_met(rule.conditions, statements(facts), said)
    holds = _holds(rule, met)
    if holds is None:
        unknown = [text for text, known in zip(rule.conditions, met, strict=True) if known is None]
        return Verdict(open_condition=unknown[0] if unknown and is_personal(question) else None)
    if not rule.is_whole or None in said:
        return Verdict()
    [outcome] = yield [decides(passage, "", asked(question))]
    return Verdict(("yes" if holds else "no") if outcome.yes > _SURE else None)


def _is_about(rule: Rule, question: str) -> bool:
    """A help article often sets a condition on something other than what was asked."""
    wanted = stems(asked(question))
    return 2 * len(wanted & stems(rule.subject)) >= len(wanted)


def _conditions_met(
    conditions: Sequence[str], facts: str, said: dict[str | None, bool]
) -> Inquiry[list[bool | None]]:
    met = {condition: said.get(condition) for condition in conditions}
    unsaid = [
        condition
        for condition in conditions
        if met[condition] is None
        and len(stems(condition) & stems(facts)) > _SHARED_WORDS * len(stems(condition))
    ]
    answers = yield [decides("", facts, f'Does "{text}" apply to me?') for text in unsaid]
    for condition, answer in zip(unsaid, answers, strict=True):
        if max(answer.yes, answer.no) > _SURE:
            met[condition] = answer.odds > 0
    return [met[condition] for condition in conditions]


def _holds(rule: Rule, met: list[bool | None]) -> bool | None:
    if all(met) or (rule.needs == "any" and any(met)):
        return True
    if set(met) == {False} or (rule.needs == "all" and False in met):
        return False
    return None
