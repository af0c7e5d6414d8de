"""The default selector: one pair a passage, with the history, and any number of personas."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from groundray.dialogue import Grounding, Turn
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import CrossEncoder, PairEncoder
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.passage_features import cohesion, is_lead, passage_features
from groundray.retrieval.persona_features import persona_features
from groundray.retrieval.scorers import Scorers
from groundray.retrieval.windows import windows


class ContextualSelector:
    def __init__(
        self,
        pairs: PairEncoder,
        cross_encoder: CrossEncoder,
        embedder: Embedder,
        scorers: Scorers,
        threshold: float,
    ) -> None:
        self._pairs, self._cross_encoder, self._embedder = pairs, cross_encoder, embedder
        self._scorers, self._threshold = scorers, threshold

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        conversations = [Conversation(turn) for turn in turns]
        parts = [
            [
                (index, text)
                for index, passage in enumerate(t.knowledge)
                for text in windows(passage)
            ]
            for t in turns
        ]
        queries = [conversation.query() for conversation in conversations]
        requests = [(q, text) for q, own in zip(queries, parts, strict=True) for _, text in own]
        encoded = self._pairs.encode(requests)
        scored = zip(self._cross_encoder.logits(encoded.pairs), encoded.truncated, strict=True)
        vectors = self._embedder.embed(
            chain((text for _, text in requests), *(c.embedded_texts() for c in conversations))
        )
        return [
            self._choose(conversation, own, list(islice(scored, len(own))), vectors)
            for conversation, own in zip(conversations, parts, strict=True)
        ]

    def _choose(
        self,
        conversation: Conversation,
        parts: list[tuple[int, str]],
        scored: list[tuple[float, bool]],
        vectors: Vectors,
    ) -> Grounding:
        knowledge, window = {}, ""
        if parts:
            texts = [text for _, text in parts]
            rows = passage_features(conversation, texts, self._scorers.rarity, vectors)
            logits, alike = [logit for logit, _ in scored], cohesion(texts, vectors)
            shares = self._scorers.passage(rows, logits, alike, is_lead(texts[0]))
            by_passage = np.bincount([index for index, _ in parts], shares)
            best = int(by_passage.argmax())
            knowledge = {best: min(1.0, float(by_passage[best]))}
            window = texts[int((shares * [index == best for index, _ in parts]).argmax())]
        scores: list[float] = []
        if self._scorers.persona:
            rows = persona_features(conversation, window, self._scorers.rarity, vectors)
            scores = self._scorers.persona(rows).tolist()
        persona = dict(sorted(enumerate(scores), key=lambda item: -item[1]))
        truncated = any(cut for _, cut in scored)
        return Grounding.of(conversation.turn, knowledge, persona, self._threshold, truncated)
