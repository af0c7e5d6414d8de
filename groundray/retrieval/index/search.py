"""The first stage: BM25 and the encoder each propose passages, and both score all of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from groundray.dialogue import Passage
from groundray.errors import GroundrayError, last_line
from groundray.hardware import Hardware
from groundray.locations import Location, StoreError
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.index import layout
from groundray.retrieval.index.lexical import Lexical
from groundray.retrieval.index.passages import Passages
from groundray.storage import fetch

_PROPOSALS = 100
_BM25_WEIGHT = 0.3  # on FoCus turns, 0.2 to 0.4 all found more passages than fusing ranks did


class Hit(NamedTuple):
    position: int
    passage: Passage
    score: float
    vector: NDArray[np.float32]  # of `passage.content`


class PassageIndex:
    """Holds the whole index in memory, so the folder may be replaced while it is in use."""

    def __init__(self, folder: Location, hardware: Hardware) -> None:
        while True:
            self.manifest = layout.read_index_manifest(folder)
            try:
                self._load(fetch(folder / self.manifest.data, slot=folder), hardware)
                return
            except StoreError:
                raise
            except (GroundrayError, OSError, ValueError, TypeError, SafetensorError) as error:
                if layout.read_index_manifest(folder) == self.manifest:  # not swapped meanwhile
                    raise GroundrayError(f"{folder} is damaged: {last_line(error)}") from None

    def _load(self, data: Path, hardware: Hardware) -> None:
        from groundray.retrieval.index.dense import Dense  # faiss is slow to import

        self._passages = Passages(data / layout.PASSAGES)
        self._lexical = Lexical(data / layout.WORDS)
        self._dense = Dense(data / layout.VECTORS)
        max_tokens = self.manifest.config.encoder.max_tokens
        self._embedder = Embedder(data / layout.ENCODER, max_tokens, hardware)

    def __len__(self) -> int:
        return len(self._passages)

    @property
    def encoder(self) -> str:
        return self.manifest.encoder

    def first(self) -> tuple[Passage, NDArray[np.float32]]:
        return self._passages[0], self._dense.vectors(np.zeros(1, np.int64))[0]

    def titled(self, documents: Sequence[str] | None = None) -> dict[str, list[int]]:
        """The positions of the passages under each title."""
        return self._passages.titled(documents)

    def __getitem__(self, position: int) -> Passage:
        return self._passages[position]

    def search(
        self,
        queries: Sequence[str],
        count: int,
        documents: Sequence[str] | None = None,
        bm25_weight: float = _BM25_WEIGHT,
        known: Vectors | None = None,
    ) -> list[list[Hit]]:
        """For each query, its best `count` passages by the fused score, best first.

        A query encoder that was tuned against this index's gives the `known` vectors.
        """
        allowed = None if documents is None else self._passages.within(documents)
        if count < 1 or not queries or (allowed is not None and not allowed.any()):
            return [[] for _ in queries]
        # One at a time: in a batch, a short query would be padded to the longest.
        vectors = {
            query: self._embedder.embed([query], known)[query] for query in dict.fromkeys(queries)
        }
        proposals = min(max(count, _PROPOSALS), len(self))
        nearest = self._dense.nearest(np.stack(list(vectors.values())), proposals, allowed)
        hits = {}
        for (query, vector), positions in zip(vectors.items(), nearest, strict=True):
            bm25 = self._lexical.scores(query)
            if allowed is not None:
                bm25 *= allowed
            hits[query] = self._fuse(vector, positions, bm25, bm25_weight, proposals, count)
        return [list(hits[query]) for query in queries]

    def _fuse(
        self,
        query: NDArray[np.float32],
        nearest: NDArray[np.int64],
        bm25: NDArray[np.float32],
        bm25_weight: float,
        proposals: int,
        count: int,
    ) -> list[Hit]:
        matching = np.flatnonzero(bm25 > 0)
        if len(matching) > proposals:
            matching = matching[np.argpartition(-bm25[matching], proposals)[:proposals]]
        positions = np.union1d(nearest, matching)
        vectors = self._dense.vectors(positions)
        cosines = (vectors * query).sum(1)  # a matrix product would wake BLAS's threads
        scores = (1 - bm25_weight) * cosines + bm25_weight * bm25[positions] / (bm25.max() or 1)
        return [
            Hit(int(positions[i]), self._passages[positions[i]], float(scores[i]), vectors[i])
            for i in np.argsort(-scores, kind="stable")[:count]
        ]
