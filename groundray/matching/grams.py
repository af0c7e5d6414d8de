"""Texts as grids of word ids, and how rare their 1-, 2- and 3-grams are."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from groundray.networks.tokens import Tokens

_BUCKETS = 262_139  # a prime above any vocabulary's size, so that a word's hash is its id
_MULTIPLIER = 1_000_003
_UTTERANCES = 100  # of a document


def grid(tokens: Tokens, texts: Sequence[str], rows: int, words: int) -> NDArray[np.int32]:
    """[rows, words] of the first texts' first words."""
    ids = np.zeros((rows, words), np.int32)
    for row, own in zip(ids, tokens.encode(texts[:rows]), strict=False):
        row[: len(own)] = own[:words]
    return ids


def hash_grams(ids: NDArray[np.int32]) -> NDArray[np.int64]:
    """[rows, words, 3]: of the grams around each word."""
    padded = np.pad(ids.astype(np.int64), ((0, 0), (1, 1)))
    pair = ids.astype(np.int64) * _MULTIPLIER + padded[:, 2:] + 1
    triple = pair * _MULTIPLIER + padded[:, :-2] + 1
    return np.asarray(np.stack([ids, pair, triple], -1) % _BUCKETS)


def count_grams(tokens: Tokens, document: Sequence[str], words: int) -> Counter[int]:
    recent = document[-_UTTERANCES:]
    ids = grid(tokens, recent, len(recent), words)
    return Counter(hash_grams(ids)[ids > 0].ravel().tolist())


def fit_rarity(base: str, documents: Iterable[Sequence[str]], words: int) -> NDArray[np.float32]:
    """Each gram's inverse document frequency, from 0 to 1."""
    tokens, counts, seen = Tokens(base), np.ones(_BUCKETS), set()
    for document in documents:
        if document and (key := hash(tuple(document))) not in seen:
            seen.add(key)
            counts[list(count_grams(tokens, document, words))] += 1
    return np.asarray(1 - np.log(counts) / np.log(len(seen) + 2), np.float32)
