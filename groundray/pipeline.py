"""The usual flow: retrieve, generate candidates, rerank, check."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from groundray.config import DecodingConfig, RepliesConfig
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Candidate, Grounding, Reply, Turn, Usage
from groundray.reranking.consensus import Consensus
from groundray.reranking.support import Support
from groundray.reranking.wording import make_reply, quotation, set_reply
from groundray.stages import Generator, Ports, Reranker


async def retrieve_then_generate(turns: Sequence[Turn], ports: Ports) -> list[Reply]:
    return await ports.generate(turns, await ports.retrieve(turns))


class Quoter:
    """The Generator with no network: set phrases and quotations."""

    def __init__(self, wording: RepliesConfig) -> None:
        self._wording = wording
        self._tickets = count()
        self._ready: dict[int, Reply] = {}

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        return quotation(grounding, self._wording).reply

    def add(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> int:
        grounding = grounding.model_copy(update={"id": turn.id})
        ticket = next(self._tickets)
        reply = set_reply(grounding, self._wording) or quotation(grounding, self._wording)
        self._ready[ticket] = reply
        return ticket

    def step(self) -> dict[int, Reply]:
        ready, self._ready = self._ready, {}
        return ready

    def settled(self, ticket: int) -> str:
        return ""

    def cancel(self, ticket: int) -> None:
        self._ready.pop(ticket, None)


@dataclass
class _Request:
    turn: Turn
    grounding: Grounding
    settings: DecodingConfig
    prompt_tokens: int
    found: dict[int, list[Candidate] | None]  # by search; None while it runs


class ReplyWriter(Quoter):
    """The usual Generator: search for candidates, and send the best that passes the checks."""

    def __init__(self, model: Seq2Seq, support: Support | None, wording: RepliesConfig) -> None:
        super().__init__(wording)
        self._model, self._support = model, support
        self._requests: dict[int, _Request] = {}
        self._owners: dict[int, int] = {}  # each search's ticket

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        source = self._model.prompter(turn, self._sayable(grounding))
        return self._model.tokens.decode([source.ids])[0]

    def add(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> int:
        self._model.check(settings)
        reading = grounding.reading
        # Far from its training data, a generator is wrong too often for any check to catch.
        if reading and not (reading.answerable and grounding.familiar and not reading.missing_fact):
            return super().add(turn, grounding, settings)
        source, truncated = self._model.prompter(turn, self._sayable(grounding))
        searches = [self._model.engine.add(source, search) for search in settings.searches()]
        update = {"id": turn.id, "truncated": grounding.truncated or truncated}
        ticket = next(self._tickets)
        grounding = grounding.model_copy(update=update)
        found = dict.fromkeys(searches)
        self._requests[ticket] = _Request(turn, grounding, settings, len(source), found)
        self._owners.update(dict.fromkeys(searches, ticket))
        return ticket

    def step(self) -> dict[int, Reply]:
        replies = super().step()
        for search, found in self._model.engine.step().items():
            ticket = self._owners[search]
            request = self._requests[ticket]
            request.found[search] = self._model.candidates(found, request.settings)
            if None not in request.found.values():
                replies[ticket] = self._best_reply(request)
                self.cancel(ticket)
        return replies

    def settled(self, ticket: int) -> str:
        request = self._requests.get(ticket)
        if request is None or self._support or len(request.found) > 1:
            return ""  # a check or a reranker may yet choose any candidate
        [text] = self._model.tokens.decode([self._model.engine.settled(*request.found)])
        return text.rstrip("\ufffd")  # the first bytes of a character that the next token ends

    def cancel(self, ticket: int) -> None:
        super().cancel(ticket)
        if request := self._requests.pop(ticket, None):
            for search in request.found:
                self._model.engine.cancel(search)
                del self._owners[search]

    def _sayable(self, grounding: Grounding) -> Grounding:
        """A generator cannot mention what it was never told."""
        if self._wording.mention_persona:
            return grounding
        return grounding.model_copy(update={"persona": []})

    def _best_reply(self, request: _Request) -> Reply:
        grounding = request.grounding
        candidates = [candidate for found in request.found.values() for candidate in found or ()]
        if request.settings.strategy == "consensus":
            reranker: Reranker = Consensus(request.settings.passage_weight)
            candidates = reranker.rerank(grounding, candidates)
        best: Candidate | None = candidates[0]
        if self._support:
            best = self._support.first_sound(request.turn, self._sayable(grounding), candidates)
        if best is None:
            return quotation(grounding, self._wording)
        usage = Usage(
            prompt_tokens=request.prompt_tokens, reply_tokens=best.tokens, complete=best.complete
        )
        return make_reply(grounding, best.text, "answered", usage)


def generate_all(
    generator: Generator,
    turns: Sequence[Turn],
    groundings: Sequence[Grounding],
    settings: DecodingConfig,
) -> list[Reply]:
    """Drain the generator. Turns with passages of like length go together, to pad less."""
    order = sorted(
        range(len(turns)), key=lambda i: sum(len(p.text) for p in groundings[i].knowledge)
    )
    tickets: dict[int, int] = {}
    replies: dict[int, Reply] = {}
    try:
        for index in order:
            tickets[index] = generator.add(turns[index], groundings[index], settings)
        while len(replies) < len(tickets):
            replies |= generator.step()
    finally:
        for ticket in tickets.values():
            generator.cancel(ticket)
    return [replies[tickets[index]] for index in range(len(turns))]
