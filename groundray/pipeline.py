"""The usual flow: retrieve, generate candidates, rerank, check."""

from collections.abc import Sequence
from itertools import batched, chain, count

from groundray.authoring.author import Author
from groundray.authoring.cascade import Cascade
from groundray.authoring.scripts import Script, Scripts, run_all
from groundray.config import DecodingConfig, RepliesConfig
from groundray.decoding.prompts import Prompter
from groundray.dialogue import Grounding, Likelihood, Reply, Turn, Usage
from groundray.reranking.support import Support
from groundray.reranking.wording import make_reply, quotation, set_reply
from groundray.stages import Generator, Ports

_READ_AHEAD = 256  # turns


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


class ReplyWriter(Quoter):
    """The usual Generator: it sends the best of an author's candidates that passes the checks."""

    def __init__(
        self, author: Author, cascade: Cascade, support: Support | None, wording: RepliesConfig
    ) -> None:
        super().__init__(wording)
        self._author, self._cascade, self._support = author, cascade, support
        self._scripts = Scripts[Reply]()

    def prompt(self, turn: Turn, grounding: Grounding) -> str:
        source = self._author.prompt(turn, self._sayable(grounding))
        return self._author.model.tokens.decode([source.ids])[0]

    def read_ahead(self, turns: Sequence[Turn], groundings: Sequence[Grounding]) -> None:
        if isinstance(self._author.prompt, Prompter):
            self._author.prompt.read_ahead(turns, list(map(self._sayable, groundings)))

    def add_each(
        self, turn: Turn, grounding: Grounding, settings: Sequence[DecodingConfig]
    ) -> list[int]:
        for one in settings:
            self._author.model.check(one)
        reading = grounding.reading
        # Far from its training data, a generator is wrong too often for any check to catch.
        if reading and not (reading.answerable and grounding.familiar and not reading.missing_fact):
            return super().add_each(turn, grounding, settings)
        scripts = {next(self._tickets): self._write(turn, grounding, one) for one in settings}
        self._scripts.start(scripts)
        return list(scripts)

    def step(self) -> dict[int, Reply]:
        return super().step() | self._scripts.step()

    def settled(self, ticket: int) -> str:
        # A check may yet refuse every candidate.
        return "" if self._support else self._scripts.settled(ticket)

    def cancel(self, ticket: int) -> None:
        super().cancel(ticket)
        self._scripts.cancel(ticket)

    def likelihoods(
        self, turns: Sequence[Turn], groundings: Sequence[Grounding]
    ) -> list[Likelihood]:
        """Of each turn's own reply. No other turn may be under way."""
        return run_all(list(map(self._author.likelihood, turns, map(self._sayable, groundings))))

    def _sayable(self, grounding: Grounding) -> Grounding:
        """A generator cannot mention what it was never told."""
        if self._wording.mention_persona:
            return grounding
        return grounding.model_copy(update={"persona": []})

    def _write(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Reply]:
        draft = yield from self._author.propose(turn, self._sayable(grounding), settings)
        update = {"id": turn.id, "truncated": grounding.truncated or draft.prompt.truncated}
        grounding = grounding.model_copy(update=update | dict(draft.changes))
        candidates = self._cascade.rerank(turn, grounding, draft.candidates, settings)
        best = next(iter(candidates), None)
        if self._support:
            best = self._support.first_sound(turn, self._sayable(grounding), candidates)
        if best is None:
            return quotation(grounding, self._wording)
        usage = Usage(
            prompt_tokens=len(draft.prompt.ids), reply_tokens=best.tokens, complete=best.complete
        )
        return make_reply(grounding, best.text, draft.status, usage)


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
        for group in batched(order, _READ_AHEAD):
            if isinstance(generator, ReplyWriter):
                generator.read_ahead([turns[i] for i in group], [groundings[i] for i in group])
            for index in group:
                tickets[index] = generator.add_each(turns[index], groundings[index], settings)
        while len(replies) < len(turns) * len(settings):
            replies |= generator.step()
    finally:
        for ticket in chain(*tickets.values()):
            generator.cancel(ticket)
    return [
        [replies[tickets[i][place]] for i in range(len(turns))] for place in range(len(settings))
    ]
