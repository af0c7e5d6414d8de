"""Minimum-Bayes-risk choice: the candidate that agrees most with all the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from groundray.dialogue import Candidate, Grounding
from groundray.text import words_and_marks

_SIZES = (1, 2, 3, 4)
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
        references = Counter(voter.text for voter in voters)
        shares = np.array([*references.values()]) / max(len(voters), 1)
        weights = np.append((1 - self.passage_weight) * shares, self.passage_weight)
        texts = list(dict.fromkeys(candidate.text for candidate in candidates))
        agreement = _agreement(texts, [*references, passage])
        votes = dict(zip(texts, (agreement * weights).sum(1), strict=True))
        # One that stops in mid-sentence has a vote, but wins only if all do.
        return sorted(candidates, key=lambda one: (not one.complete, -votes[one.text]))


def _agreement(texts: list[str], references: list[str]) -> NDArray[np.float32]:
    """[texts, references]: half BLEU, half unigram and bigram F1."""
    words = {text: words_and_marks(text) for text in (*texts, *references)}
    ours, theirs = ([words[text] for text in group] for group in (texts, references))
    shared = np.stack([_shared_grams(ours, theirs, size) for size in _SIZES])
    own, other = _gram_counts(ours)[:, :, None], _gram_counts(theirs)[:, None]
    f1 = (2 * shared / (own + other))[:2].mean(0)
    brevity = (1 - other[0] / own[0]).clip(max=0)
    bleu = np.exp(brevity + np.log(shared.clip(min=_SMOOTHING) / own).mean(0))
    return np.asarray((f1 + bleu) / 2)


def _gram_counts(texts: list[list[str]]) -> NDArray[np.int64]:
    return np.array([[max(len(words) - size + 1, 1) for words in texts] for size in _SIZES])


def _shared_grams(ours: list[list[str]], theirs: list[list[str]], size: int) -> NDArray[np.float32]:
    # The k-th occurrence of an n-gram is a column of its own, so a product gives clipped counts.
    columns: dict[tuple[tuple[str, ...], int], int] = {}
    held = []
    for words in (*ours, *theirs):
        grams = Counter(zip(*(words[start:] for start in range(size)), strict=False))
        occurrences = ((gram, k) for gram, count in grams.items() for k in range(count))
        held.append([columns.setdefault(key, len(columns)) for key in occurrences])
    present = np.zeros((len(held), len(columns)), np.float32)
    for row, indices in zip(present, held, strict=True):
        row[indices] = 1
    # A matrix product would wake BLAS's threads, which then spin beside torch's.
    return np.asarray(np.einsum("ik,jk->ij", present[: len(ours)], present[len(ours) :]))
