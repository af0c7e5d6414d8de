"""How a passage relates to the conversation, in numbers. Stored models name these features."""

import math
import re
from collections import Counter
from collections.abc import Sequence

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
    phrases = {phrase for text in texts for phrase in bigrams(text)}
    holders = Counter(word for passage in passages for word in stems(passage))

    def telling(words: Words) -> float:
        """A match counts for less, the more of the rival passages share it."""
        return math.log1p(math.fsum(rarity.of(word) / holders[word] for word in words))

    def rare(words: Words) -> float:
        return math.log1p(4 * rarity.mass(words, power=3))

    def describe(passage: str) -> Features:
        words, its_names = stems(passage), names(passage)
        defines = bool(_DEFINITION.match(passage))
        to_personas, to_replies = (
            [float(vectors[passage] @ vectors[text]) for text in group] or [0.0]
            for group in (conversation.personas, conversation.replies)
        )
        return {
            "question_cover": rarity.cover(question, words),
            "question_match": telling(words & question),
            "new_question_match": telling(words & question - history),
            "history_match": telling(words & history),
            "last_exchange_match": telling(words & last),
            "persona_match": telling(words & persona),
            "context_match": telling(words & context),
            "rare_context_match": rare(words & context),
            "rare_persona_match": rare(words & persona),
            "rarest_match": max(map(rarity.of, words & context), default=0.0),
            "name_match": rare(words & named),
            "any_name_match": bool(words & named),
            "names_known": rarity.cover(its_names, context),
            "names_unknown": rare(its_names - context),
            "phrase_match": math.log1p(len(bigrams(passage) & phrases)),
            "opening_known": rarity.cover(stems(" ".join(passage.split()[:6])), context),
            "known": rarity.cover(words, context),
            "said": rarity.cover(words, said),
            "source_of_a_reply": max(
                (rarity.cover(stems(reply), words) for reply in conversation.replies), default=0.0
            ),
            "length": math.log1p(len(words)),
            "defines": defines,
            "defines_at_start": defines and not conversation.history,
            "question_cosine": float(vectors[passage] @ vectors[conversation.question]),
            "mean_persona_cosine": sum(to_personas) / len(to_personas),
            "best_persona_cosine": max(to_personas),
            "mean_reply_cosine": sum(to_replies) / len(to_replies),
            "best_reply_cosine": max(to_replies),
            "first_reply_cosine": to_replies[0],
        }

    return [describe(passage) for passage in passages]
