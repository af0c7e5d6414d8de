"""Passages for chat logs that kept none, from an index of the documents behind the replies."""

from collections.abc import Iterator, Sequence

from groundray.dialogue import Turn
from groundray.progress import progress_bar
from groundray.retrieval.index.search import PassageIndex
from groundray.retrieval.indexed import shortlist

_HITS_OF_A_QUERY, _HITS_OF_THE_REPLY = 5, 3


def with_sources(turns: Sequence[Turn], index: PassageIndex) -> Iterator[Turn]:
    """What the question finds, as when it is served, and what the reply may have drawn on."""
    with progress_bar("searching the index", len(turns)) as bar:
        for done, turn in enumerate(turns, 1):
            yield turn if turn.knowledge or not turn.reply else _filled(turn, turn.reply, index)
            bar.update(done)


def _filled(turn: Turn, reply: str, index: PassageIndex) -> Turn:
    [behind_reply] = index.search([reply], _HITS_OF_THE_REPLY, turn.documents)
    hits = shortlist(index, turn, _HITS_OF_A_QUERY) + behind_reply
    passages = {hit.position: hit.passage for hit in hits}
    fields = turn.model_dump(exclude_unset=True, exclude={"documents", "knowledge_index"})
    return Turn.model_validate(fields | {"knowledge": list(passages.values())})
