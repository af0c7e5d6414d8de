"""Exhaustive search of the passages' vectors, which are held in half precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray


class Dense:
    def __init__(self, path: Path) -> None:
        vectors = np.load(path, mmap_mode="r", allow_pickle=False)
        self._index = faiss.IndexScalarQuantizer(
            vectors.shape[1], faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
        )
        self._index.add_sa_codes(vectors.view(np.uint8))

    def nearest(
        self, queries: NDArray[np.float32], count: int, allowed: NDArray[np.bool_] | None
    ) -> list[NDArray[np.int64]]:
        parameters = faiss.SearchParameters()
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            # faiss holds bare pointers, so both need a name until the search is over.
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            parameters.sel = selector
        with _one_thread():
            _, found = self._index.search(queries, count, params=parameters)
        return [row[row >= 0] for row in found]

    def vectors(self, positions: NDArray[np.int64]) -> NDArray[np.float32]:
        with _one_thread():
            return self._index.reconstruct_batch(positions)


@contextmanager
def _one_thread() -> Iterator[None]:
    """faiss has an OpenMP runtime of its own, whose threads would compete with torch's."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
