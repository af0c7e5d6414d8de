"""Chirpy's retrieval stage: it brings the state up to date, and fetches the entity's passages."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from groundray.dialogue import Grounding, Passage, ScoredPassage, Turn
from groundray.retrieval.index.search import PassageIndex
from groundray.socialbot.entities import Linker, entity_of, track
from groundray.socialbot.facts import Facts
from groundray.socialbot.generators import FOLLOW_UP, OPEN_QUESTION, STARTER, offer
from groundray.socialbot.state import State
from groundray.socialbot.treelets import read_graphs, speaker_of
from groundray.stages import Retriever

_PASSAGES, _REPLAYED = 4, 40
Positions = dict[str, list[int]]  # of each entity's passages


def _by_entity(titled: Iterable[tuple[str, Sequence[int]]]) -> Positions:
    positions: Positions = {}
    for title, own in titled:
        positions.setdefault(entity_of(title), []).extend(own)
    return positions


def _linker(positions: Mapping[str, Sequence[int]]) -> Linker:
    return Linker({entity: len(own) for entity, own in positions.items()})


class Tracking:
    def __init__(self, retriever: Retriever, index: PassageIndex | None, facts: Facts) -> None:
        self._retriever, self._index, self._graphs = retriever, index, read_graphs()
        self._kinds = {name: kind for kind, own in facts.by_kind().items() for name in own}
        self._scripted = Linker(dict.fromkeys(self._kinds, 1))
        self._indexed = _by_entity(index.titled().items() if index else [])
        self._index_linker = _linker(self._indexed)

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        return list(map(self._tracked, turns, self._retriever.ground(turns)))

    def _tracked(self, turn: Turn, grounding: Grounding) -> Grounding:
        positions, linker = self._entities(turn)
        linkers = [self._scripted, linker]
        state = self._rebuilt(turn, linkers) if turn.state is None else State.read(turn.state)
        state = track(state, turn.question, linkers, self._kinds)
        update: dict[str, object] = {"state": state.model_dump()}
        if state.entity:
            own = positions.get(state.entity, [])
            found = [p for p in grounding.knowledge + grounding.runners_up if p.index in own]
            others = (i for i in own if all(i != passage.index for passage in found))
            found += (
                ScoredPassage(index=i, score=0, **self._passage(turn, i).model_dump())
                for i in islice(others, _PASSAGES)
            )
            found.sort(key=lambda passage: passage.index)  # an article opens with what matters most
            update |= {"knowledge": found[:1], "runners_up": found[1:]}
            update |= {"knowledge_index": found[0].index if found else None}
        return grounding.model_copy(update=update)

    def _entities(self, turn: Turn) -> tuple[Positions, Linker]:
        if turn.knowledge:
            own = _by_entity((p.title, [i]) for i, p in enumerate(turn.knowledge) if p.title)
        elif self._index and turn.documents is not None:  # no other title may be given away
            own = _by_entity(self._index.titled(turn.documents).items())
        else:
            return self._indexed, self._index_linker
        return own, _linker(own)

    def _passage(self, turn: Turn, position: int) -> Passage:
        return (
            self._index[position]
            if self._index and not turn.knowledge
            else turn.knowledge[position]
        )

    def _rebuilt(self, turn: Turn, linkers: Sequence[Linker]) -> State:
        """For a client that sends no state. Who spoke last is known from what was said."""
        state = State()
        for message in turn.messages[-_REPLAYED:-1]:
            if message.role == "user":
                state = track(state, message.content, linkers, self._kinds)
            elif message.role == "assistant":
                state = self._after(state, message.content)
        return state

    def _after(self, state: State, reply: str) -> State:
        if spoken := speaker_of(self._graphs, reply):
            entity = None if spoken.expects else spoken.entity or state.entity
        elif state.entity and reply.endswith((offer(state.entity), FOLLOW_UP)):
            spoken, entity = State(generator="wiki", node="more"), state.entity
        elif reply.endswith(OPEN_QUESTION):
            spoken, entity = State(generator="fallback", expects="any"), None
        else:
            spoken = State(generator="chat", node="chat" if reply.endswith("?") else None)
            entity = None if reply.endswith(STARTER) else state.entity
        turns = state.turns * (spoken.generator == state.generator and not state.is_new) + 1
        return spoken.model_copy(
            update={"entity": entity, "rejected": state.rejected, "turns": turns}
        )
