"""Whether a persona bears on this reply, in numbers. Stored models name these features."""

import heapq
import math
import re
from collections.abc import Sequence

from groundray.english.words import ADDRESSES_USER, Rarity, all_stems, names, sentences, stems
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.embedder import Vectors
from groundray.retrieval.passage_features import Features

_FORMS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "denies": r"\b(not|never|no|hate|dislike)\b|n.t\b",
        "wishes": r"\b(would|wish|want|hope|plan\w*)\b",
        "likes": r"\b(like|love|enjoy|fan|fond)\b",
        "wonders": r"\b(interest\w*|curious|learn\w*|know)\b",
        "lives": r"\b(live\w*|living|from|born)\b",
        "travels": r"\b(visit\w*|go|going|been|travel\w*)\b",
        "owns": r"^i (have|own) an?\b",
    }.items()
}
_ASKS_WHERE = re.compile(r"\bwhere\b|\blocat", re.IGNORECASE)
_ASKS_FACT = re.compile(r"\b(when|who|how (many|much|long|big))\b", re.IGNORECASE)
_COMPARED = ("in_question", "in_either", "unused", "mass", "early", "question_cosine", "cosine")


def persona_features(
    conversation: Conversation, passage: str, rarity: Rarity, vectors: Vectors
) -> list[Features]:
    """One row a persona. `passage` is the chosen one, or empty."""
    rows = [
        _describe(index, conversation, passage, rarity, vectors)
        for index in range(len(conversation.personas))
    ]
    for name in _COMPARED if rows else ():
        best, second, *_ = [*heapq.nlargest(2, (row[name] for row in rows)), 0.0]
        for row in rows:
            row[f"{name}_lead"] = row[name] - (second if row[name] == best else best)
    shared = _describe_turn(conversation, passage, rows)
    return [row | shared for row in rows]


def _describe(
    index: int, conversation: Conversation, passage: str, rarity: Rarity, vectors: Vectors
) -> Features:
    personas, replies = conversation.personas, conversation.replies
    text, words = personas[index], stems(personas[index])
    question, said = stems(conversation.question), all_stems(replies)
    either = question | stems(passage)
    addresses = [(reply, found) for reply in replies if (found := ADDRESSES_USER.search(reply))]

    def cosine(other: str) -> float:
        return float(vectors[text] @ vectors[other]) if other else 0.0

    def best_cover(texts: Sequence[str]) -> float:
        return max((rarity.cover(words, stems(other)) for other in texts), default=0.0)

    in_either = rarity.cover(words, either)
    used = best_cover([reply[found.start() :] for reply, found in addresses])
    first = next((n for n, word in enumerate(passage.split()) if stems(word) & words), math.inf)
    return {
        "in_question": rarity.cover(words, question),
        "in_passage": best_cover([passage]),
        "in_first_sentence": best_cover(sentences(passage)[:1]),
        "in_either": in_either,
        "own_words_in_either": rarity.cover(
            words - all_stems(personas[:index] + personas[index + 1 :]), either
        ),
        "newly_in_either": rarity.cover(words, either - said),
        "mass": math.log1p(rarity.mass(words & either)),
        "any_match": bool(words & either),
        "full_match": bool(words) and words <= either,
        "early": 1 / (1 + first / 10),
        "said": rarity.cover(words, said),
        "said_last": best_cover(replies[-1:]),
        "asked": rarity.cover(words, all_stems(conversation.asked)),
        "said_to_user": best_cover([reply for reply, _ in addresses]),
        "used": used,
        "unused": in_either * (1 - used),
        "length": math.log1p(len(words)),
        "rarity": rarity.mass(words) / max(len(words), 1),
        "has_name": bool(names(text)),
        "name_and_where": in_either
        * bool(names(text) and _ASKS_WHERE.search(conversation.question)),
        "is_first": index == 0,
        "position": index / max(len(personas) - 1, 1),
        "position_is_turn": index == len(conversation.asked),
        "question_cosine": cosine(conversation.question),
        "cosine": cosine(passage),
        "reply_cosine": max(map(cosine, replies), default=0.0),
        **{name: bool(form.search(text)) for name, form in _FORMS.items()},
    }


def _describe_turn(conversation: Conversation, passage: str, rows: list[Features]) -> Features:
    replies, number = conversation.replies, len(conversation.asked)
    addressing = [bool(ADDRESSES_USER.search(reply)) for reply in replies]
    return {
        "first_turn": number == 0,
        "turn_number": min(number, 5),
        "late_turn": number >= 3,
        "speaker_addresses_user": _mean(addressing),
        "last_reply_addresses_user": any(addressing[-1:]),
        "reply_length": _mean([math.log1p(len(reply.split())) - 3 for reply in replies]),
        "speaker_uses_personas": _mean([row["used"] for row in rows]),
        "mean_match": _mean([row["in_either"] for row in rows]),
        "passage_length": math.log1p(min(len(passage.split()), 100)),
        "question_length": math.log1p(min(len(conversation.question.split()), 40)),
        "asks_where": bool(_ASKS_WHERE.search(conversation.question)),
        "asks_fact": bool(_ASKS_FACT.search(conversation.question)),
    }


def _mean(values: Sequence[float]) -> float:
    return sum(values) / max(len(values), 1)
