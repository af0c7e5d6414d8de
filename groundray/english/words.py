"""The words of an English text that carry its meaning, and how rare each is."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, pairwise, repeat
from typing import Self

from groundray.dialogue import Record, Turn
from groundray.text import all_words

Words = frozenset[str]

# Function words, and the verbs that every persona sentence and every question is built from.
_PLAIN = """
a an the i im me my mine we our you your it its this that these those there here he she they them
their is am are was were be been being do does did have has had will would can could should to of
in on at for from with by about as and or but if so than then not no never t s d m ve ll don dont
very more much many some any all also too what where when who which why how like love want wish
hope enjoy interested interest fan fond visit go going see know learn place really lot one
"""
_STOP_WORDS = frozenset(_PLAIN.split())
_STEM = re.compile(r"(\S{3,4}?(?=(?:ies|es|s|y|e)(?!\S))|\S{1,5})\S*")
_INNER_CAPITAL = re.compile(r"[A-Z](?<=[^.!?] .)\w+")  # the letter first, which is quick to seek
_SENTENCE_END = re.compile(r"(?<=[^A-Z.]{2}[.!?])\s+(?=[A-Z\"(])|\s*\n\s*")
_CACHED_TEXTS, _TEXTS_OF_A_TURN = 4096, 64

ADDRESSES_USER = re.compile(r"\byou(rs?)?\b", re.IGNORECASE)
NEGATION = re.compile(r"\b(?:no|not|never|cannot|none|nor|without)\b|n['\u2019]t\b", re.IGNORECASE)


@lru_cache(_TEXTS_OF_A_TURN)
def content_words(text: str) -> tuple[str, ...]:
    return tuple(filterfalse(_STOP_WORDS.__contains__, all_words(text)))


@lru_cache(_CACHED_TEXTS)
def stems(text: str) -> Words:
    """Five letters are crude, but they also join Australia to Australian."""
    return frozenset(_STEM.findall(" ".join(content_words(text))))


def all_stems(texts: Iterable[str]) -> Words:
    return frozenset[str]().union(*map(stems, texts))


def was_told(words: Words, turn: Turn, share: float) -> bool:
    """Whether one of the earlier replies holds more than this share of the words."""
    replies = (message.content for message in turn.messages if message.role == "assistant")
    return any(len(words & stems(reply)) > share * len(words) for reply in replies)


@lru_cache(_CACHED_TEXTS)
def names(text: str) -> Words:
    """Stems of the capitalised words that do not open a sentence."""
    return stems(" ".join(_INNER_CAPITAL.findall(text)))


def bigrams(text: str) -> set[tuple[str, str]]:
    return set(pairwise(content_words(text)))


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text.strip())


class Rarity(Record):
    """From 0 for a stem in every text, to 1 for one in a single text or none."""

    weights: dict[str, float]

    @classmethod
    def fit(cls, texts: Iterable[str]) -> Self:
        distinct: set[int] = set()  # hashes, since the texts may not fit in memory
        counts: Counter[str] = Counter()
        for text in texts:
            if hash(text) not in distinct:
                distinct.add(hash(text))
                counts.update(stems(text))
        return cls(
            weights={
                stem: round(1 - math.log(count, len(distinct)), 4)
                for stem, count in sorted(counts.items())
                if count > 1
            }
        )

    def each(self, words: Words) -> Iterator[float]:
        return map(self.weights.get, words, repeat(1.0))

    def mass(self, words: Words, power: int = 1) -> float:
        each = self.each(words)
        return math.fsum(each if power == 1 else map(pow, each, repeat(power)))

    def cover(self, words: Words, other: Words) -> float:
        """The share of `words` that `other` holds."""
        shared = 0.0 if words.isdisjoint(other) else self.mass(words & other)
        return shared and shared / self.mass(words)
