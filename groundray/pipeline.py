"""The usual flow: retrieve, generate candidates, rerank."""

from collections.abc import Sequence
from dataclasses import dataclass

from groundray.config import DecodingConfig
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Candidate, Grounding, Reply, Turn
from groundray.reranking.consensus import Consensus
from groundray.stages import Generator, Ports, Reranker


async def retrieve_then_generate(turns: Sequence[Turn], ports: Ports) -> list[Reply]:
    return await ports.generate(turns, await ports.retrieve(turns))


@dataclass
class _Request:
    ticket: int
    grounding: Grounding
    settings: DecodingConfig
    found: dict[int, list[Candidate] | None]  # by search; None while it runs


class ReplyWriter:
    """The usual Generator: search for candidates, and send the best."""

    def __init__(self, model: Seq2Seq) -> None:
        self._model = model
        self._requests: dict[int, _Request] = {}  # under the ticket of each of its searches

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        return self._model.tokens.decode([self._model.prompter(turn, grounding).ids])[0]

    def add(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> int:
        self._model.check(settings)
        source, truncated = self._model.prompter(turn, grounding)
        searches = [self._model.engine.add(source, search) for search in settings.searches()]
        update = {"id": turn.id, "truncated": grounding.truncated or truncated}
        grounding = grounding.model_copy(update=update)
        request = _Request(searches[0], grounding, settings, dict.fromkeys(searches))
        self._requests.update(dict.fromkeys(searches, request))
        return request.ticket

    def step(self) -> dict[int, Reply]:
        replies = {}
        for search, found in self._model.engine.step().items():
            request = self._requests[search]
            request.found[search] = self._model.candidates(found, request.settings)
            if None not in request.found.values():
                replies[request.ticket] = _best_reply(request)
                self.cancel(request.ticket)
        return replies

    def cancel(self, ticket: int) -> None:
        if request := self._requests.get(ticket):
            for search in request.found:
                self._model.engine.cancel(search)
                del self._requests[search]


def _best_reply(request: _Request) -> Reply:
    candidates = [candidate for found in request.found.values() for candidate in found or ()]
    if request.settings.strategy == "consensus":
        reranker: Reranker = Consensus(request.settings.passage_weight)
        candidates = reranker.rerank(request.grounding, candidates)
    return Reply.model_validate(dict(request.grounding, reply=candidates[0].text))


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
