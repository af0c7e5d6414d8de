"""The usual flow: retrieve, generate candidates, rerank, check."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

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
        return self.add_each(turn, grounding, [settings])[0]

    def add_each(
        self, turn: Turn, grounding: Grounding, settings: Sequence[DecodingConfig]
    ) -> list[int]:
        grounding = grounding.model_copy(update={"id": turn.id})
        reply = set_reply(grounding, self._wording) or quotation(grounding, self._wording)
        tickets = [next(self._tickets) for _ in settings]
        self._ready.update(dict.fromkeys(tickets, reply))
        return tickets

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
    prompt_tokens: int
    settings: dict[int, DecodingConfig]  # by ticket


class ReplyWriter(Quoter):
    """The usual Generator: search for candidates, and send the best that passes the checks."""

    def __init__(self, model: Seq2Seq, support: Support | None, wording: RepliesConfig) -> None:
        super().__init__(wording)
        self._model, self._support = model, support
        self._requests: dict[int, _Request] = {}  # by the engine's ticket
        self._searches: dict[int, int] = {}  # the engine's ticket, by ours

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        source = self._model.prompter(turn, self._sayable(grounding))
        return self._model.tokens.decode([source.ids])[0]

    def add_each(
        self, turn: Turn, grounding: Grounding, settings: Sequence[DecodingConfig]
    ) -> list[int]:
        for one in settings:
            self._model.check(one)
        reading = grounding.reading
        # Far from its training data, a generator is wrong too often for any check to catch.
        if reading and not (reading.answerable and grounding.familiar and not reading.missing_fact):
            return super().add_each(turn, grounding, settings)
        source, truncated = self._model.prompter(turn, self._sayable(grounding))
        update = {"id": turn.id, "truncated": grounding.truncated or truncated}
        own = {next(self._tickets): one for one in settings}
        search = self._model.engine.add(source, settings)
        self._requests[search] = _Request(
            turn, grounding.model_copy(update=update), len(source), own
        )
        self._searches.update(dict.fromkeys(own, search))
        return list(own)

    def step(self) -> dict[int, Reply]:
        replies = super().step()
        for search, found in self._model.engine.step().items():
            request = self._requests.pop(search)
            for (ticket, settings), hypotheses in zip(request.settings.items(), found, strict=True):
                if self._searches.pop(ticket, None) is not None:
                    candidates = self._model.candidates(hypotheses, settings)
                    replies[ticket] = self._best_reply(request, settings, candidates)
        return replies

    def settled(self, ticket: int) -> str:
        search = self._searches.get(ticket)
        if search is None or self._support:  # a check may yet refuse every candidate
            return ""
        [text] = self._model.tokens.decode([self._model.engine.settled(search)])
        return text.rstrip("\ufffd")  # the first bytes of a character that the next token ends

    def cancel(self, ticket: int) -> None:
        super().cancel(ticket)
        search = self._searches.pop(ticket, -1)
        request = self._requests.get(search)
        if request and self._searches.keys().isdisjoint(request.settings):
            self._model.engine.cancel(search)
            del self._requests[search]

    def _sayable(self, grounding: Grounding) -> Grounding:
        """A generator cannot mention what it was never told."""
        if self._wording.mention_persona:
            return grounding
        return grounding.model_copy(update={"persona": []})

    def _best_reply(
        self, request: _Request, settings: DecodingConfig, candidates: list[Candidate]
    ) -> Reply:
        grounding = request.grounding
        if settings.strategy == "consensus":
            reranker: Reranker = Consensus(settings.passage_weight)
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
    return generate_each(generator, turns, groundings, [settings])[0]


def generate_each(
    generator: Generator,
    turns: Sequence[Turn],
    groundings: Sequence[Grounding],
    settings: Sequence[DecodingConfig],
) -> list[list[Reply]]:
    """The replies under each setting. Turns with passages of like length go together."""
    order = sorted(
        range(len(turns)), key=lambda i: sum(len(p.text) for p in groundings[i].knowledge)
    )
    tickets: dict[int, list[int]] = {}
    replies: dict[int, Reply] = {}
    try:
        for index in order:
            tickets[index] = generator.add_each(turns[index], groundings[index], settings)
        while len(replies) < len(turns) * len(settings):
            replies |= generator.step()
    finally:
        for ticket in chain(*tickets.values()):
            generator.cancel(ticket)
    return [
        [replies[tickets[i][place]] for i in range(len(turns))] for place in range(len(settings))
    ]
