"""The checks that come before a reply: whether the chosen passages answer this user's question."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scipy.special import expit

from groundray.config import ReaderConfig
from groundray.dialogue import Grounding, Reading, ScoredPassage, Turn
from groundray.english import questions
from groundray.english.asking import Asking
from groundray.english.cases import depends_on_user
from groundray.english.intents import intent
from groundray.english.words import stems
from groundray.reranking import reader
from groundray.reranking.reader import Inquiry, Reader
from groundray.reranking.verdicts import Verdict, verdict
from groundray.stages import Retriever

THRESHOLD = 0.6
_PASSAGE_CHARACTERS, _FACT_CHARACTERS = 1200, 800
_LEAST_SHARE = 0.002  # of the selector's choice, below which a passage is not worth reading
_CLOSE_SHARE = 0.04  # and above which it is read even if a better one answers
_PLAUSIBLE = -1.0
_MAY_BEAR = 0.15  # a persona with this score may well be the fact that decides


class _Form(NamedTuple):
    """A logistic regression over the turns in training/support/dev."""

    prompt: Callable[[str, str], str]
    odds: float
    log_share: float
    bias: float


_OPEN = _Form(reader.answers, 0.71, 0.78, 0.7)
_POLAR = _Form(reader.mentions, 1.55, 1.61, 2.36)
_FOLLOW_UP = _Form(reader.has_detail, 0.81, 1.29, 0.14)


class _Read(NamedTuple):
    passage: ScoredPassage
    logit: float


class Checked:
    """A retriever whose groundings come with a reading. The reader may prefer a runner-up."""

    def __init__(
        self, retriever: Retriever, model: Reader, config: ReaderConfig, familiar_threshold: float
    ) -> None:
        self._retriever, self._reader, self._config = retriever, model, config
        self._familiar_threshold = familiar_threshold

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        return self._reader.run(list(map(self._check, turns, self._retriever.ground(turns))))

    def _check(self, turn: Turn, grounding: Grounding) -> Inquiry[Grounding]:
        asking = Asking.of(turn)
        reading = Reading(intent=intent(turn.question))
        if reading.intent != "question" or not grounding.knowledge:
            return grounding.model_copy(update={"reading": reading})
        threshold = self._config.threshold
        if threshold is None:
            threshold = self._familiar_threshold if grounding.familiar else THRESHOLD
        facts = " ".join([*turn.persona, *asking.told])
        read = yield from _read(asking, grounding, threshold)
        score = float(expit(read[0].logit))
        reading = Reading(score=score, answerable=score >= threshold)
        candidates, knowledge = grounding.knowledge + grounding.runners_up, [read[0].passage]
        if reading.answerable and not grounding.familiar:
            knowledge = yield from _choose(asking, facts, read, candidates)
        if reading.answerable and len(knowledge) == 1:
            personas = grounding.persona + grounding.persona_below_threshold
            known = bool(asking.told) or any(one.score > _MAY_BEAR for one in personas)
            reading = yield from self._decide(reading, asking, facts, known, knowledge[0])
        others = [passage for passage in candidates if passage not in knowledge]
        update = {"knowledge_index": knowledge[0].index, "knowledge": knowledge}
        return grounding.model_copy(update=update | {"runners_up": others, "reading": reading})

    def _decide(
        self, reading: Reading, asking: Asking, facts: str, known: bool, passage: ScoredPassage
    ) -> Inquiry[Reading]:
        if not known and depends_on_user(asking.question, passage.quotation):
            return reading.model_copy(update={"missing_fact": True})
        found = Verdict()
        # What the reader has not seen in full, it cannot verify.
        sees_all = _text(passage) == passage.content and len(facts) <= _FACT_CHARACTERS
        if sees_all and not asking.earlier and questions.takes_yes_or_no(asking.question):
            found = yield from verdict(passage.content, facts, asking.question, self._config)
        update = {"verdict": found.answer, "condition": found.open_condition}
        return reading.model_copy(update=update | {"missing_fact": bool(found.open_condition)})


def _read(asking: Asking, grounding: Grounding, threshold: float) -> Inquiry[list[_Read]]:
    """Best first. A runner-up is read only if it is close, or nothing has answered yet."""
    question = asking.question
    form = _FOLLOW_UP if asking.earlier else _POLAR if questions.is_polar(question) else _OPEN
    read: list[_Read] = []
    for passage in grounding.knowledge + grounding.runners_up:
        settled = any(expit(one.logit) >= threshold for one in read)
        least = _CLOSE_SHARE if settled else _LEAST_SHARE
        if read and (passage.score < least or (settled and (grounding.familiar or len(read) > 1))):
            break
        [answer] = yield [form.prompt(_text(passage), question)]
        share = math.log(max(passage.score, _LEAST_SHARE))
        read.append(_Read(passage, form.odds * answer.odds + form.log_share * share + form.bias))
    return sorted(read, key=lambda one: -one.logit)


def _choose(
    asking: Asking, facts: str, read: list[_Read], candidates: list[ScoredPassage]
) -> Inquiry[list[ScoredPassage]]:
    """Two passages, the one that suits this user, or simply the best."""
    first, second = read[0], read[:2][-1]
    if questions.has_parts(asking.question):
        left = stems(questions.asked(asking.question)) - stems(_text(first.passage))
        other = max(candidates, key=lambda passage: len(left & stems(_text(passage))))
        if left & stems(_text(other)):
            return [first.passage, other]
    if second is first or second.logit < _PLAUSIBLE:
        return [first.passage]
    both = [first.passage, second.passage]
    if questions.has_parts(asking.question):
        return both
    if facts and questions.is_personal(asking.question):
        about = facts[-_FACT_CHARACTERS:]
        ours, theirs = yield [reader.suits(_text(one), about, asking.in_context) for one in both]
        lead = ours.odds - theirs.odds + (first.logit - second.logit) / 4
        return [both[lead < 0]]
    return both if second.logit > max(0.5, first.logit - 1) else both[:1]


def _text(passage: ScoredPassage) -> str:
    return passage.model_copy(update={"text": passage.quotation}).content[:_PASSAGE_CHARACTERS]
