"""The default selector: one pair a passage, with the history, and any number of personas."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from groundray.dialogue import Grounding, Turn
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import WindowRanker
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.passage_features import cohesion, is_lead, passage_features
from groundray.retrieval.persona_features import persona_features
from groundray.retrieval.scorers import Array, Scorers, softmax
from groundray.retrieval.windows import Window, rank, turn_windows


class ContextualSelector:
    """Only windows within `margin` of the linear ranker's best go to the cross-encoder."""

    def __init__(
        self,
        ranker: WindowRanker,
        embedder: Embedder,
        scorers: Scorers,
        threshold: float,
        margin: float,
    ) -> None:
        self._ranker, self._embedder = ranker, embedder
        self._scorers, self._threshold, self._margin = scorers, threshold, margin

    def ground(self, turns: Sequence[Turn], known: Vectors | None = None) -> list[Grounding]:
        conversations = [Conversation(turn) for turn in turns]
        parts = [turn_windows(turn) for turn in turns]
        texts = (part.content for own in parts for part in own)
        vectors = self._embedder.embed(
            chain(texts, *(c.embedded_texts() for c in conversations)), known
        )
        shortlists = [
            self._shortlist(*one, vectors) for one in zip(conversations, parts, strict=True)
        ]
        queries = [conversation.query() for conversation in conversations]
        scored = self._ranker.score(queries, [own for own, _ in shortlists])
        return [
            self._choose(conversation, own, prior + np.array(logits) / 2, cut, vectors)
            for conversation, (own, prior), (logits, cut) in zip(
                conversations, shortlists, scored, strict=True
            )
        ]

    def _shortlist(
        self, conversation: Conversation, parts: list[Window], vectors: Vectors
    ) -> tuple[list[Window], Array]:
        if not (texts := [part.content for part in parts]):
            return [], np.zeros(0)
        rows = passage_features(conversation, texts, self._scorers.rarity, vectors)
        scores = self._scorers.passage(rows, cohesion(texts, vectors), is_lead(texts[0]))
        kept = np.flatnonzero(scores >= scores.max() - self._margin)
        return [parts[position] for position in kept], scores[kept]

    def _choose(
        self,
        conversation: Conversation,
        parts: list[Window],
        scores: Array,
        truncated: bool,
        vectors: Vectors,
    ) -> Grounding:
        turn = conversation.turn
        knowledge, excerpts, best = rank(turn, parts, softmax(scores))
        bearing: list[float] = []
        if self._scorers.persona:
            window = best.content if best else ""
            rows = persona_features(conversation, window, self._scorers.rarity, vectors)
            bearing = self._scorers.persona(rows).tolist()
        persona = dict(sorted(enumerate(bearing), key=lambda item: -item[1]))
        return Grounding.of(turn, knowledge, persona, self._threshold, truncated, excerpts)
