"""The default selector: one pair a passage, with the history, and any number of personas."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from groundray.dialogue import Grounding, Turn
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import Scored, WindowRanker
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.passage_features import cohesion, is_lead, passage_features
from groundray.retrieval.persona_features import persona_features
from groundray.retrieval.scorers import Scorers
from groundray.retrieval.windows import Window, rank, turn_windows


class ContextualSelector:
    def __init__(
        self, ranker: WindowRanker, embedder: Embedder, scorers: Scorers, threshold: float
    ) -> None:
        self._ranker, self._embedder = ranker, embedder
        self._scorers, self._threshold = scorers, threshold

    def ground(self, turns: Sequence[Turn], known: Vectors | None = None) -> list[Grounding]:
        conversations = [Conversation(turn) for turn in turns]
        parts = [turn_windows(turn) for turn in turns]
        queries = [conversation.query() for conversation in conversations]
        scored = self._ranker.score(queries, parts)
        texts = (part.content for own in parts for part in own)
        vectors = self._embedder.embed(
            chain(texts, *(c.embedded_texts() for c in conversations)), known
        )
        return [
            self._choose(*one, vectors) for one in zip(conversations, parts, scored, strict=True)
        ]

    def _choose(
        self, conversation: Conversation, parts: list[Window], scored: Scored, vectors: Vectors
    ) -> Grounding:
        shares = np.zeros(0)
        if texts := [part.content for part in parts]:
            rows = passage_features(conversation, texts, self._scorers.rarity, vectors)
            alike = cohesion(texts, vectors)
            shares = self._scorers.passage(rows, scored.logits, alike, is_lead(texts[0]))
        turn = conversation.turn
        knowledge, excerpts, best = rank(turn, parts, shares)
        scores: list[float] = []
        if self._scorers.persona:
            window = best.content if best else ""
            rows = persona_features(conversation, window, self._scorers.rarity, vectors)
            scores = self._scorers.persona(rows).tolist()
        persona = dict(sorted(enumerate(scores), key=lambda item: -item[1]))
        return Grounding.of(turn, knowledge, persona, self._threshold, scored.truncated, excerpts)
