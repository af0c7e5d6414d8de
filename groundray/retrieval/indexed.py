"""Giving a selector its candidates from an index."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Protocol, runtime_checkable

from groundray.dialogue import Grounding, ScoredPassage, Turn
from groundray.english.asking import Asking
from groundray.errors import GroundrayError
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.index.search import Hit, PassageIndex
from groundray.stages import Retriever

_HITS_OF_A_QUERY, _HITS_FOR_A_FIRST_STAGE = 8, 32
_WORDS_OF_CONTEXT = 96
_Search = Callable[[PassageIndex, Turn, int], list[list[Hit]]]


@runtime_checkable
class Searching(Protocol):
    """A selector that has its own way to ask the index."""

    def search(self, index: PassageIndex, turn: Turn, count: int) -> list[list[Hit]]: ...


class Indexed:
    """A turn that brings its own passages is answered from those alone."""

    def __init__(self, selector: Retriever, index: PassageIndex | None, wide: bool = False) -> None:
        self._selector, self._index = selector, index
        self._hits = _HITS_FOR_A_FIRST_STAGE if wide else _HITS_OF_A_QUERY
        self._search = selector.search if isinstance(selector, Searching) else _search

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        shortlists = [shortlist(self._index, turn, self._hits, self._search) for turn in turns]
        filled = list(map(with_hits, turns, shortlists))
        return [
            with_positions(grounding, [hit.position for hit in hits]) if hits else grounding
            for grounding, hits in zip(self._selector.ground(filled), shortlists, strict=True)
        ]


def _search(index: PassageIndex, turn: Turn, count: int) -> list[list[Hit]]:
    return index.search(queries(turn), count, turn.documents)


def shortlist(
    index: PassageIndex | None, turn: Turn, count: int, search: _Search = _search
) -> list[Hit]:
    if index is None or turn.knowledge:
        if turn.documents is not None:  # ignoring it could show what it was meant to hide
            cause = "it brings its own knowledge" if turn.knowledge else "there is no index"
            raise GroundrayError(f"{turn.name}: documents limits an index search, but {cause}")
        return []
    ranked = (hit for hits in zip_longest(*search(index, turn, count)) for hit in hits if hit)
    return list({hit.position: hit for hit in ranked}.values())


def with_hits(turn: Turn, hits: Sequence[Hit]) -> Turn:
    return turn.model_copy(update={"knowledge": [hit.passage for hit in hits]}) if hits else turn


def queries(turn: Turn) -> list[str]:
    """The question has a search to itself, so that no persona or old topic can crowd it out."""
    question = Asking.of(turn).in_context
    context = " ".join([*turn.persona, *reversed(Conversation(turn).history)]).split()
    return list(dict.fromkeys([question, " ".join([question, *context[:_WORDS_OF_CONTEXT]])]))


def with_positions(grounding: Grounding, positions: list[int]) -> Grounding:
    """A choice among some passages, numbered as they are among all."""

    def placed(passages: list[ScoredPassage]) -> list[ScoredPassage]:
        return [p.model_copy(update={"index": positions[p.index]}) for p in passages]

    knowledge = placed(grounding.knowledge)
    return grounding.model_copy(
        update={
            "knowledge_index": knowledge[0].index if knowledge else None,
            "knowledge": knowledge,
            "runners_up": placed(grounding.runners_up),
        }
    )
