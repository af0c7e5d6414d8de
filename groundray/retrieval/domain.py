"""Whether passages are like those that a model was trained on. Only then is its training used.

What was learnt elsewhere does harm: in FoCus the persona names the landmark, so a selector
trained there lets any persona choose a help article.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from groundray.data.dialogues import group_dialogues
from groundray.data.reading import SAMPLE, read_turns
from groundray.dialogue import Grounding, Turn
from groundray.retrieval.contests import labelled_window
from groundray.retrieval.contextual import ContextualSelector
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.general import GeneralSelector
from groundray.retrieval.scorers import Array
from groundray.retrieval.windows import turn_windows

_FOLDS = 5
_SHRINKAGE = 0.5  # of the variance that vectors with no structure would have


@dataclass(frozen=True)
class Domain:
    """A Gaussian over the embeddings of the training passages.

    Distance from it is not enough: a museum's opening hours lie near articles about museums. So a
    passage is also measured along the line that leads to the bundled sample's visitor information.
    """

    mean: Array
    whitening: Array
    heading: Array
    usual: Array  # [2, passages], sorted: each measured against a Gaussian of other dialogues

    @classmethod
    def fit(cls, turns: Sequence[Turn], vectors: Vectors, embedder: Embedder) -> Self:
        labelled = [turn for turn in turns if turn.knowledge_index is not None]
        points = np.array([vectors[labelled_window(turn)] for turn in labelled], np.float64)
        sample = embedder.embed(map(labelled_window, read_turns(SAMPLE / "train.jsonl")))
        landmark = np.mean(list(sample.values()), 0)
        folds = np.zeros(len(points))
        for number, dialogue in enumerate(group_dialogues(labelled)):
            folds[dialogue] = number % _FOLDS
        usual = []
        for fold in set(folds):
            others = points[folds != fold] if folds.any() else points
            usual.append(cls._around(others, landmark).measure(points[folds == fold]))
        return replace(cls._around(points, landmark), usual=np.sort(np.hstack(usual)))

    @classmethod
    def _around(cls, points: Array, landmark: Array) -> Self:
        mean, width = points.mean(0), points.shape[1]
        covariance = np.cov(points.T, bias=True) + np.eye(width) * _SHRINKAGE / width
        whitening = np.linalg.cholesky(np.linalg.inv(covariance))
        return cls(mean, whitening, (landmark - mean) @ whitening, np.zeros((2, 0)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file({name: np.ascontiguousarray(a) for name, a in asdict(self).items()}, path)

    def measure(self, points: Array) -> Array:
        # numpy's product would wake BLAS's threads, which then spin beside torch's.
        white = (torch.from_numpy(points - self.mean) @ torch.from_numpy(self.whitening)).numpy()
        return np.stack([(white**2).sum(1), (white * self.heading).sum(1)])

    def strangeness(self, points: Array) -> float:
        """The passages' mean percentile by the worse measure: 0.5 at home, near 1 elsewhere."""
        ranks = map(np.searchsorted, self.usual, self.measure(points))
        return float(max(rank.mean() for rank in ranks) / self.usual.shape[1])


class ByDomain:
    """Sends familiar turns to the trained selector, and all others to the general one."""

    def __init__(
        self,
        trained: ContextualSelector,
        general: GeneralSelector,
        embedder: Embedder,
        domain: Domain,
        limit: float,
    ) -> None:
        self._trained, self._general, self._embedder = trained, general, embedder
        self._domain, self._limit = domain, limit

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        texts = [[part.content for part in turn_windows(turn)] for turn in turns]
        vectors = self._embedder.embed(text for own in texts for text in own)
        familiar = [
            not own or self._domain.strangeness(np.array([vectors[t] for t in own])) <= self._limit
            for own in texts
        ]
        pairs = list(zip(turns, familiar, strict=True))
        trained = iter(self._trained.ground([turn for turn, home in pairs if home], vectors))
        general = iter(self._general.ground([turn for turn, home in pairs if not home], vectors))
        return [next(trained if home else general) for home in familiar]
