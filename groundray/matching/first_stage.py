"""A bi- or poly-encoder as the first stage for knowledge."""

from collections.abc import Sequence

from groundray.dialogue import Grounding, Turn
from groundray.matching.context import Context
from groundray.matching.encoder import Encoder
from groundray.networks.dual import match
from groundray.retrieval.indexed import with_positions
from groundray.stages import Retriever


def passage_context(turn: Turn) -> Context:
    return Context.of(turn, Grounding.given(turn, None, []))


class Shortlisted:
    """The selector sees only the encoder's best few passages, in their own order."""

    def __init__(self, selector: Retriever, encoder: Encoder, passages: int) -> None:
        self._selector, self._encoder, self._passages = selector, encoder, passages

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        crowded = {i: turn for i, turn in enumerate(turns) if len(turn.knowledge) > self._passages}
        contexts = self._encoder.contexts(list(map(passage_context, crowded.values())))
        passages = self._encoder.each([[p.content for p in t.knowledge] for t in crowded.values()])
        narrowed, kept = list(turns), {}
        for (i, turn), context, own in zip(crowded.items(), contexts, passages, strict=True):
            kept[i] = sorted(match(context[None], own)[0].topk(self._passages).indices.tolist())
            knowledge = [turn.knowledge[position] for position in kept[i]]
            narrowed[i] = turn.model_copy(update={"knowledge": knowledge})
        return [
            with_positions(grounding, kept[i]) if i in kept else grounding
            for i, grounding in enumerate(self._selector.ground(narrowed))
        ]
