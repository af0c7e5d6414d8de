"""Minimum-Bayes-risk choice: the candidate that agrees most with all the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from groundray.dialogue import Candidate, Grounding
from groundray.text import words_and_marks

_SMOOTHING = 0.3  # stands in for a count of no shared n-grams


@dataclass(frozen=True)
class Consensus:
    passage_weight: float  # the passage's share of the vote

    def rerank(
        self, grounding: Grounding, voters: Sequence[Candidate], further: Sequence[Candidate] = ()
    ) -> list[Candidate]:
        """The `further` candidates may win, but have no vote."""
        passage = " ".join(passage.text for passage in grounding.knowledge)
        candidates = [*voters, *further]
        texts = [*(candidate.text for candidate in candidates), passage]
        agreement = _agreement([words_and_marks(text) for text in texts])[:-1]
        weight = self.passage_weight
        votes = (1 - weight) * agreement[:, : len(voters)].mean(1) + weight * agreement[:, -1]
        ranked = [candidates[index] for index in np.argsort(-votes, kind="stable")]
        # One that stops in mid-sentence has a vote, but wins only if all do.
        return sorted(ranked, key=lambda candidate: not candidate.complete)


def _agreement(texts: list[list[str]]) -> NDArray[np.float32]:
    """Of each text with each other as its reference: half BLEU, half unigram and bigram F1."""
    shared = np.stack([_shared_grams(texts, size) for size in (1, 2, 3, 4)])
    own = shared.diagonal(axis1=1, axis2=2).clip(min=1)[:, :, None]  # [sizes, texts, 1]
    theirs = own.transpose(0, 2, 1)
    f1 = (2 * shared / (own + theirs))[:2].mean(0)
    brevity = (1 - theirs[0] / own[0]).clip(max=0)
    bleu = np.exp(brevity + np.log(shared.clip(min=_SMOOTHING) / own).mean(0))
    return np.asarray((f1 + bleu) / 2)


def _shared_grams(texts: list[list[str]], size: int) -> NDArray[np.float32]:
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
    return np.asarray(np.einsum("ik,jk->ij", present, present))
