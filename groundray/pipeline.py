"""The usual flow: retrieve, generate candidates, rerank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Reply, Turn
from groundray.stages import Generator, Ports, Reranker

if TYPE_CHECKING:
    from groundray.decoding.seq2seq import Seq2Seq


async def retrieve_then_generate(turns: Sequence[Turn], ports: Ports) -> list[Reply]:
    return await ports.generate(turns, await ports.retrieve(turns))


class ReplyWriter:
    """The usual Generator: search for candidates, and send the best."""

    def __init__(self, model: Seq2Seq, reranker: Reranker | None = None) -> None:
        self._model, self._reranker = model, reranker
        self._open: dict[int, tuple[Grounding, DecodingConfig]] = {}

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        return self._model.tokens.decode([self._model.prompter(turn, grounding).ids])[0]

    def add(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> int:
        self._model.check(settings)
        source, truncated = self._model.prompter(turn, grounding)
        ticket = self._model.engine.add(source, settings)
        update = {"id": turn.id, "truncated": grounding.truncated or truncated}
        self._open[ticket] = grounding.model_copy(update=update), settings
        return ticket

    def step(self) -> dict[int, Reply]:
        replies = {}
        for ticket, found in self._model.engine.step().items():
            grounding, settings = self._open.pop(ticket)
            candidates = self._model.candidates(found, settings)
            if self._reranker:
                candidates = self._reranker.rerank(grounding, candidates)
            replies[ticket] = Reply(**dict(grounding) | {"reply": candidates[0].text})
        return replies

    def cancel(self, ticket: int) -> None:
        self._model.engine.cancel(ticket)
        self._open.pop(ticket, None)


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
