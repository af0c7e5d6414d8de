"""Minimum-Bayes-risk choice: the candidate that agrees most with all the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
import torch
from numpy.typing import NDArray

from groundray.dialogue import Candidate, Grounding
from groundray.text import words_and_marks

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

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


def _agreement(texts: list[str], references: list[str]) -> Floats:
    """[texts, references]: half BLEU, half unigram and bigram F1."""
    words = [words_and_marks(text) for text in (*references, *texts)]
    lengths = np.array([len(own) for own in words])
    shared = np.stack(list(_shared_grams(words, lengths, len(references))))
    grams = (lengths - np.array(_SIZES)[:, None] + 1).clip(min=1)
    own, other = grams[:, len(references) :, None], grams[:, None, : len(references)]
    f1 = (2 * shared / (own + other))[:2].mean(0)
    brevity = (1 - other[0] / own[0]).clip(max=0)
    bleu = np.exp(brevity + np.log(shared.clip(min=_SMOOTHING) / own).mean(0))
    return np.asarray((f1 + bleu) / 2)


def _shared_grams(words: list[list[str]], lengths: Ints, references: int) -> Iterator[Floats]:
    """For each size, the clipped matches of the later texts with the first `references`."""
    numbers = dict(zip(dict.fromkeys(chain(*words)), count(), strict=False))
    ids = np.fromiter(map(numbers.__getitem__, chain(*words)), np.int64)
    texts = np.arange(len(words)).repeat(lengths)
    starts, ends, grams = np.arange(len(ids)), lengths.cumsum()[texts], np.zeros_like(ids)
    for size in _SIZES:
        whole = starts + size <= ends[starts]
        starts = starts[whole]
        keys = grams[whole] * len(numbers) + ids[starts + size - 1]
        # An n-gram that no reference has cannot start a longer one that some has.
        known = np.append(np.unique(keys[texts[starts] < references]), np.iinfo(np.int64).max)
        grams = known.searchsorted(keys)
        held = known[grams] == keys
        starts, grams = starts[held], grams[held]
        counts = np.zeros((len(words), len(known)), np.float32)
        np.add.at(counts.ravel(), texts[starts] * len(known) + grams, np.float32(1))
        yield _clipped(counts[references:], counts[:references])


def _clipped(ours: Floats, theirs: Floats) -> Floats:
    """The k-th occurrence of an n-gram becomes a column of its own, so a product clips counts."""
    most = theirs.max(0).astype(np.int64)
    columns = np.arange(len(most)).repeat(most)
    before = (np.arange(len(columns)) - columns.searchsorted(columns)).astype(np.float32)
    # numpy's product would wake BLAS's threads, which then spin beside torch's.
    left, right = (torch.from_numpy(c.take(columns, 1) > before).float() for c in (ours, theirs))
    return (left @ right.T).numpy()
