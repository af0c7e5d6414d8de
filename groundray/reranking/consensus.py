"""Minimum-Bayes-risk choice: the candidate that agrees most with all the others."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from groundray.dialogue import Candidate, Grounding

_TOKEN = re.compile(r"\w+|[^\w\s]")
_GRAM_SIZES = (1, 2)


@dataclass(frozen=True)
class Consensus:
    passage_weight: float  # the passage's share of the vote

    def rerank(self, grounding: Grounding, candidates: Sequence[Candidate]) -> list[Candidate]:
        passage = " ".join(passage.text for passage in grounding.knowledge)
        texts = [*(candidate.text for candidate in candidates), passage]
        tokens = [_TOKEN.findall(text.lower()) for text in texts]
        agreement = np.mean([_pairwise_f1(tokens, size) for size in _GRAM_SIZES], axis=0)[:-1]
        weight = self.passage_weight
        votes = (1 - weight) * agreement[:, :-1].mean(1) + weight * agreement[:, -1]
        ranked = [candidates[index] for index in np.argsort(-votes, kind="stable")]
        # One that stops in mid-sentence has a vote, but wins only if all do.
        return sorted(ranked, key=lambda candidate: not candidate.complete)


def _pairwise_f1(texts: list[list[str]], size: int) -> NDArray[np.float32]:
    # The k-th occurrence of an n-gram is a column of its own, so a product gives clipped counts.
    columns: dict[tuple[tuple[str, ...], int], int] = {}
    held = []
    for tokens in texts:
        grams = Counter(tuple(tokens[i : i + size]) for i in range(len(tokens) - size + 1))
        occurrences = ((gram, k) for gram, count in grams.items() for k in range(count))
        held.append([columns.setdefault(key, len(columns)) for key in occurrences])
    present = np.zeros((len(texts), len(columns)), np.float32)
    for row, indices in zip(present, held, strict=True):
        row[indices] = 1
    totals = present.sum(1)
    shared = np.einsum("ik,jk->ij", present, present)
    return np.asarray(2 * shared / (totals[:, None] + totals).clip(min=1))
