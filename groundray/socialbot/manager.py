"""The dialogue manager: it runs the generators side by side, and joins a response to a prompt."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from typing import Any

from groundray.authoring.author import Author, Draft
from groundray.authoring.scripts import Answers, Ask, Script
from groundray.config import DecodingConfig
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Candidate, Grounding, Turn
from groundray.socialbot.bids import Bid, Priority, PromptPriority, Responder, Situation
from groundray.socialbot.generators import Fallback
from groundray.socialbot.state import State

_PROMPT_ODDS: dict[int, int] = {
    PromptPriority.CURRENT_TOPIC: 100,
    PromptPriority.CONTEXTUAL: 4,
    PromptPriority.GENERIC: 1,
}

logger = logging.getLogger(__name__)


class Manager(Author):
    """Of generators with one priority, the first wins."""

    def __init__(self, neural: Author, responders: Sequence[Responder], seconds: float) -> None:
        super().__init__(neural.model, neural.prompt)
        self._responders, self._seconds = responders, seconds

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        state = State.read(grounding.state or turn.state or {})
        chance = random.Random(f"{settings.seed} {turn.utterances}")
        now, fallback = Situation(turn, grounding, state, settings, chance), Fallback()
        bids = (yield from self._responses(now)) | {fallback.name: fallback.respond(now)}
        name, response = max(bids.items(), key=lambda pair: pair[1].priority)
        text, last = response.text, response
        if response.needs_prompt:
            now = now._replace(state=state.model_copy(update={"entity": response.entity}))
            name, last = sample_prompt(self._prompts(now), chance) or (
                fallback.name,
                fallback.prompt(now),
            )
            text = f"{text} {last.text}"
        same = name == state.generator and not (response.needs_prompt or state.is_new)
        after = State(
            entity=last.entity,
            rejected=state.rejected,
            generator=name,
            node=last.node,
            expects=last.expects,
            turns=state.turns * same + 1,
        )
        changes: dict[str, object] = {
            "state": after.model_dump(exclude={"is_new"}),
            "knowledge": [*response.passages],
        }
        changes |= {"knowledge_index": response.passages[0].index} if response.passages else {}
        only = Candidate(text=text, score=0, tokens=len(text.split()))
        return Draft([only], Prompt([]), changes, "answered" if response.passages else "chat")

    def _responses(self, now: Situation) -> Script[dict[str, Bid]]:
        bids: dict[str, Bid | None] = dict.fromkeys(one.name for one in self._responders)
        waiting: dict[str, tuple[Script[Bid | None], Answers | None]] = {}
        for one in self._responders:
            found = self._guarded(one.name, one.respond, now)
            if isinstance(found, Bid):
                bids[one.name] = found
            elif found:
                waiting[one.name] = found, None
        while waiting:
            # A network is not worth waiting for if a script has made a bid that none can beat.
            if any(bid and bid.priority >= Priority.FORCE_START for bid in bids.values()):
                break
            asked: dict[str, list[Ask]] = {}
            for name, pair in waiting.items():
                if isinstance(outcome := self._guarded(name, _advance, pair), list):
                    asked[name] = outcome
                else:
                    bids[name] = outcome
            answers = iter((yield [ask for own in asked.values() for ask in own]) if asked else [])
            waiting = {n: (waiting[n][0], [next(answers) for _ in own]) for n, own in asked.items()}
        return {name: bid for name, bid in bids.items() if bid}

    def _prompts(self, now: Situation) -> dict[str, Bid]:
        found = {one.name: self._guarded(one.name, one.prompt, now) for one in self._responders}
        return {name: bid for name, bid in found.items() if bid}

    def _guarded[Result](
        self, name: str, work: Callable[[Any], Result], given: object
    ) -> Result | None:
        started = time.thread_time()
        try:
            result = work(given)
        except Exception as error:  # its message might hold the user's words
            logger.warning("the %s generator failed: %s", name, type(error).__name__)
            return None
        return result if time.thread_time() - started <= self._seconds else None


def _advance(pair: tuple[Script[Bid | None], Answers | None]) -> list[Ask] | Bid | None:
    script, answers = pair
    try:
        return next(script) if answers is None else script.send(answers)
    except StopIteration as end:
        bid: Bid | None = end.value
        return bid


def sample_prompt(prompts: dict[str, Bid], chance: random.Random) -> tuple[str, Bid] | None:
    """First a priority, with odds that favour the present topic, and then one prompt of those."""
    present = sorted({bid.priority for bid in prompts.values()})
    if not present:
        return None
    priority = present[-1]
    if priority != PromptPriority.FORCE_START:
        [priority] = chance.choices(present, [_PROMPT_ODDS[one] for one in present])
    return chance.choice([pair for pair in prompts.items() if pair[1].priority == priority])
