"""Whether a persona bears on this reply, in numbers. Stored models name these features."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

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
    rows = list(_describe_each(conversation, passage, rarity, vectors))
    for name in _COMPARED if rows else ():
        best, second, *_ = [*sorted([row[name] for row in rows], reverse=True), 0.0]
        for row in rows:
            row[f"{name}_lead"] = row[name] - (second if row[name] == best else best)
    shared = _describe_turn(conversation, passage, rows)
    return [row | shared for row in rows]


def _describe_each(
    conversation: Conversation, passage: str, rarity: Rarity, vectors: Vectors
) -> Iterator[Features]:
    personas, replies = conversation.personas, conversation.replies
    question, held, said = stems(conversation.question), stems(passage), all_stems(replies)
    either, asked = question | held, all_stems(conversation.asked)
    newly, opening, last = either - said, stems(sentences(passage)[0]), all_stems(replies[-1:])
    addresses = [(reply, found) for reply in replies if (found := ADDRESSES_USER.search(reply))]
    to_user = [stems(reply) for reply, _ in addresses]
    about_user = [stems(reply[found.start() :]) for reply, found in addresses]
    asks_where = bool(_ASKS_WHERE.search(conversation.question))
    holders, in_order = Counter(chain(*map(stems, personas))), passage.split()
    others = [conversation.question, passage, *replies]
    for index, text in enumerate(personas):
        words, vector = stems(text), vectors[text]
        cover = partial(rarity.cover, words)
        cosines = [float(vector @ vectors[other]) if other else 0.0 for other in others]
        in_either, used = cover(either), max(map(cover, about_user), default=0.0)
        places = (n for n, word in enumerate(in_order) if stems(word) & words)
        first = next(places, math.inf) if words & held else math.inf
        own = frozenset(word for word in words if holders[word] == 1)
        yield {
            "in_question": cover(question),
            "in_passage": cover(held),
            "in_first_sentence": cover(opening),
            "in_either": in_either,
            "own_words_in_either": rarity.cover(own, either),
            "newly_in_either": cover(newly),
            "mass": math.log1p(rarity.mass(words & either)),
            "any_match": bool(words & either),
            "full_match": bool(words) and words <= either,
            "early": 1 / (1 + first / 10),
            "said": cover(said),
            "said_last": cover(last),
            "asked": cover(asked),
            "said_to_user": max(map(cover, to_user), default=0.0),
            "used": used,
            "unused": in_either * (1 - used),
            "length": math.log1p(len(words)),
            "rarity": rarity.mass(words) / max(len(words), 1),
            "has_name": bool(names(text)),
            "name_and_where": in_either * bool(names(text) and asks_where),
            "is_first": index == 0,
            "position": index / max(len(personas) - 1, 1),
            "position_is_turn": index == len(conversation.asked),
            "question_cosine": cosines[0],
            "cosine": cosines[1],
            "reply_cosine": max(cosines[2:], default=0.0),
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
