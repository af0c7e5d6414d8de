"""How a passage relates to the conversation, in numbers. Stored models name these features."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from operator import truediv

import numpy as np

from groundray.english.words import Rarity, Words, all_stems, bigrams, names, sentences, stems
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.embedder import Vectors

Features = dict[str, float]

_IS_A = re.compile(r"\b(is|was|are) (an?|the|one)\b")
_DEFINITION = re.compile(r"[^.]{0,200}" + _IS_A.pattern)


def is_lead(passage: str) -> bool:
    """Whether it opens as an article does, by saying what its subject is."""
    return bool(_IS_A.search(sentences(passage)[0]))


def cohesion(passages: Sequence[str], vectors: Vectors) -> float:
    """The mean cosine between passages: high when they come from one document."""
    count = len(passages)
    total = np.sum([vectors[passage] for passage in passages], axis=0)
    return float(total @ total - count) / max(count * (count - 1), 1)


def passage_features(
    conversation: Conversation, passages: Sequence[str], rarity: Rarity, vectors: Vectors
) -> list[Features]:
    texts = [conversation.question, *conversation.history, *conversation.personas]
    question, persona = stems(conversation.question), all_stems(conversation.personas)
    history, last = all_stems(conversation.history), all_stems(conversation.history[-2:])
    said, context = all_stems(conversation.replies), all_stems(texts)
    named = frozenset[str]().union(*map(names, texts))
    phrases = set[tuple[str, str]]().union(*map(bigrams, texts))
    holders = Counter(chain(*map(stems, passages)))
    replies, new_question = list(map(stems, conversation.replies)), question - history
    others = [conversation.question, *conversation.personas, *conversation.replies]
    # A matrix product would wake BLAS's threads, which then spin beside torch's.
    cosines = np.einsum("ik,jk->ij", *([vectors[t] for t in own] for own in (passages, others)))
    first_reply = 1 + len(conversation.personas)

    def telling(words: Words) -> float:
        """A match counts for less, the more of the rival passages share it."""
        if not words:
            return 0.0
        return math.log1p(math.fsum(map(truediv, rarity.each(words), map(holders.get, words))))

    def rare(words: Words) -> float:
        return math.log1p(4 * rarity.mass(words, power=3)) if words else 0.0

    def describe(passage: str, cosine: list[float]) -> Features:
        words, its_names = stems(passage), names(passage)
        known, known_names = words & context, words & named
        defines = bool(_DEFINITION.match(passage))
        to_personas, to_replies = cosine[1:first_reply] or [0.0], cosine[first_reply:] or [0.0]
        return {
            "question_cover": rarity.cover(question, words),
            "question_match": telling(known & question),
            "new_question_match": telling(known & new_question),
            "history_match": telling(known & history),
            "last_exchange_match": telling(known & last),
            "persona_match": telling(known & persona),
            "context_match": telling(known),
            "rare_context_match": rare(known),
            "rare_persona_match": rare(known & persona),
            "rarest_match": max(rarity.each(known), default=0.0),
            "name_match": rare(known_names),
            "any_name_match": bool(known_names),
            "names_known": rarity.cover(its_names, context),
            "names_unknown": rare(its_names - context),
            "phrase_match": math.log1p(len(bigrams(passage) & phrases)),
            "opening_known": rarity.cover(stems(" ".join(passage.split(maxsplit=6)[:6])), context),
            "known": rarity.cover(words, context),
            "said": rarity.cover(words, said),
            "source_of_a_reply": max([rarity.cover(r, words) for r in replies], default=0.0),
            "length": math.log1p(len(words)),
            "defines": defines,
            "defines_at_start": defines and not conversation.history,
            "question_cosine": cosine[0],
            "mean_persona_cosine": sum(to_personas) / len(to_personas),
            "best_persona_cosine": max(to_personas),
            "mean_reply_cosine": sum(to_replies) / len(to_replies),
            "best_reply_cosine": max(to_replies),
            "first_reply_cosine": to_replies[0],
        }

    return list(map(describe, passages, cosines.tolist()))
