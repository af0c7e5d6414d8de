"""The Generator that writes nothing: it sends one of the replies that a matcher shortlists."""

import math
import random
from collections.abc import Sequence
from functools import partial
from itertools import islice

from groundray.authoring.cascade import Cascade
from groundray.config import DecodingConfig, RepliesConfig
from groundray.dialogue import Candidate, Grounding, Reply, Status, Turn
from groundray.matching.context import Context
from groundray.matching.matcher import Matching, Request
from groundray.pipeline import Quoter
from groundray.reranking.wording import make_reply, set_reply

_BATCH = 64


class Chooser(Quoter):
    def __init__(self, matcher: Matching, cascade: Cascade, wording: RepliesConfig) -> None:
        super().__init__(wording)
        self._matcher, self._cascade = matcher, cascade
        self._waiting: dict[tuple[int, ...], tuple[Request, Grounding]] = {}  # by their tickets
        self._open: set[int] = set()

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        context = self._context(turn, grounding)
        return "\n".join(filter(None, [context.persona, context.passage, *context.utterances]))

    def add_each(
        self, turn: Turn, grounding: Grounding, settings: Sequence[DecodingConfig]
    ) -> list[int]:
        if grounding.knowledge and set_reply(grounding, self._wording):
            return super().add_each(turn, grounding, settings)
        tickets = tuple(next(self._tickets) for _ in settings)
        self._waiting[tickets] = Request(turn, self._context(turn, grounding), settings), grounding
        self._open.update(tickets)
        return list(tickets)

    def step(self) -> dict[int, Reply]:
        replies = super().step()
        taken = {key: self._waiting.pop(key) for key in list(islice(self._waiting, _BATCH))}
        batch = {key: entry for key, entry in taken.items() if not self._open.isdisjoint(key)}
        found = self._matcher.match([request for request, _ in batch.values()])
        for (tickets, (request, grounding)), matches in zip(batch.items(), found, strict=True):
            own = {
                "id": request.turn.id,
                "truncated": grounding.truncated or matches.truncated,
                "ranking": matches.ranking,
                "sources": [],  # the reply was not drawn from the passage
            }
            choose = partial(_choose, self._cascade, request, grounding)
            texts = map(choose, matches.shortlists, request.settings)
            for ticket, text in zip(tickets, texts, strict=True):
                if ticket in self._open:
                    status: Status = "refused" if text is None else "answered"
                    reply = make_reply(grounding, text or self._wording.refusal, status)
                    replies[ticket] = reply.model_copy(update=own)
        self._open -= replies.keys()
        return replies

    def cancel(self, ticket: int) -> None:
        super().cancel(ticket)
        self._open.discard(ticket)

    def _context(self, turn: Turn, grounding: Grounding) -> Context:
        context = Context.of(turn, grounding)
        return context if self._wording.mention_persona else context._replace(persona="")


def _choose(
    cascade: Cascade,
    request: Request,
    grounding: Grounding,
    shortlist: list[Candidate],
    settings: DecodingConfig,
) -> str | None:
    def score(candidate: Candidate) -> float:
        length = (5 + len(candidate.text.split())) / 6
        return candidate.score + (settings.alpha - 1) * math.log(length)

    ranked = sorted(shortlist, key=score, reverse=True)
    if not (ranked := cascade.rerank(request.turn, grounding, ranked, settings)):
        return None
    if settings.strategy != "sample":
        return ranked[0].text
    ranked = ranked[: settings.top_k or None]
    best = max(map(score, ranked))
    odds = [math.exp((score(one) - best) / settings.temperature) for one in ranked]
    nucleus = [x for i, x in enumerate(odds) if sum(odds[:i]) < settings.top_p * sum(odds)]
    chance = random.Random(f"{settings.seed} {request.context.utterances}")
    return chance.choices(ranked[: len(nucleus)], nucleus)[0].text
