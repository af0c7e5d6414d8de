"""A model in this process: the Python API, and what batch commands run."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import batched, starmap
from typing import Any

from pydantic import ValidationError

from groundray.dialogue import Grounding, Likelihood, Reading, Reply, Turn
from groundray.english.intents import intent
from groundray.errors import GroundrayError, first_cause
from groundray.hardware import SHAPES_OF_SEARCH, kernel_caches
from groundray.pipeline import ReplyWriter, generate_all
from groundray.stages import Generator, Ports, Retriever
from groundray.systems.base import System

Turns = Iterable[Turn | Mapping[str, Any]]
Groundings = Iterable[Grounding | Mapping[str, Any]]

# Turns grounded in one call, which bounds the tokenised pairs held in memory.
_GROUNDING_CHUNK = 128


class Bot:
    """Each stage is loaded when it is first used. Call it from one thread at a time."""

    def __init__(self, system: System[Any]) -> None:
        self.system = system
        os.environ.update(kernel_caches(SHAPES_OF_SEARCH) | os.environ)

    @cached_property
    def _retriever(self) -> Retriever:
        return self.system.retriever()

    @cached_property
    def _generator(self) -> Generator:
        return self.system.generator()

    def ground(self, turns: Turns) -> list[Grounding]:
        chunks = batched(_turns(turns), _GROUNDING_CHUNK)
        return [grounding for chunk in chunks for grounding in self._retriever.ground(chunk)]

    def generate(self, turns: Turns, groundings: Groundings) -> list[Reply]:
        checked = _turns(turns)
        chosen = _groundings(checked, groundings)
        if self.system.config.checks:
            chosen = self._with_readings(checked, chosen)
        return generate_all(self._generator, checked, chosen, self.system.config.decoding)

    def _with_readings(self, turns: list[Turn], groundings: list[Grounding]) -> list[Grounding]:
        """A choice that was made elsewhere is checked too, as if there had been no other."""
        unread = [i for i, one in enumerate(groundings) if one.reading is None and one.knowledge]
        narrowed = [
            turns[i].model_dump(include={"id", "messages", "persona"})
            | {"knowledge": [groundings[i].knowledge[0].model_dump()]}
            for i in unread
        ]
        read = dict(zip(unread, self.ground(narrowed), strict=True))

        def completed(position: int, grounding: Grounding) -> Grounding:
            source = read.get(position, grounding)
            reading = source.reading or Reading(intent=intent(turns[position].question))
            return grounding.model_copy(update={"reading": reading, "familiar": source.familiar})

        return list(starmap(completed, enumerate(groundings)))

    def likelihoods(self, turns: Turns, groundings: Groundings) -> list[Likelihood]:
        """Of each turn's `reply`, under the generator."""
        checked, writer = _turns(turns), self._generator
        if not isinstance(writer, ReplyWriter):
            raise GroundrayError(f"this {self.system.name} writes nothing, so has no perplexity")
        return writer.likelihoods(checked, _groundings(checked, groundings))

    def prompts(self, turns: Turns, groundings: Groundings) -> list[str]:
        """The generator's input texts."""
        checked = _turns(turns)
        return list(map(self._generator.prompt, checked, _groundings(checked, groundings)))

    def respond(self, turns: Turns) -> list[Reply]:
        async def retrieve(turns: Sequence[Turn]) -> list[Grounding]:
            return self.ground(turns)

        async def generate(turns: Sequence[Turn], groundings: Sequence[Grounding]) -> list[Reply]:
            return self.generate(turns, groundings)

        # Local ports never suspend, so the flow needs no event loop, and runs inside a notebook's.
        flow = self.system.respond(_turns(turns), Ports(retrieve, generate))
        try:
            flow.send(None)
        except StopIteration as finished:
            replies: list[Reply] = finished.value
            return replies
        raise RuntimeError(f"the flow of {self.system.name!r} awaited something besides its ports")


def _turns(turns: Turns) -> list[Turn]:
    if isinstance(turns, Mapping | Turn | str):
        raise GroundrayError("expected a list of turns; wrap a single turn as [turn]")
    checked = []
    for position, turn in enumerate(turns):
        try:
            checked.append(Turn.model_validate(turn))
        except ValidationError as error:
            raise GroundrayError(f"turns[{position}]: {first_cause(error)}") from None
    return checked


def _groundings(turns: list[Turn], groundings: Groundings) -> list[Grounding]:
    given = list(groundings)
    if len(given) != len(turns):
        raise GroundrayError(f"got {len(given)} groundings for {len(turns)} turns")
    checked = []
    for position, (turn, fields) in enumerate(zip(turns, given, strict=True)):
        try:
            grounding = Grounding.model_validate(fields)
            if grounding.knowledge and not turn.knowledge:  # found in an index
                checked.append(grounding)
                continue
            # The indices decide, for callers who give or change only those.
            indexed = Grounding.given(turn, grounding.knowledge_index, grounding.persona_indices)
        except ValueError as error:
            cause = first_cause(error) if isinstance(error, ValidationError) else error
            raise GroundrayError(f"groundings[{position}]: {cause}") from None
        changed = _texts(grounding) != _texts(indexed)
        checked.append(
            indexed.model_copy(update={"state": grounding.state}) if changed else grounding
        )
    return checked


def _texts(grounding: Grounding) -> tuple[list[str], list[str]]:
    return [p.text for p in grounding.knowledge[:1]], [p.text for p in grounding.persona]
