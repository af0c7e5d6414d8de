"""Global batch i is a function of the lengths, the seed and i alone; ranks take slices of it."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Examples are sorted within windows of this many batches: little padding, yet new company for
# each example every epoch.
_WINDOW_BATCHES = 32


class BatchSampler:
    def __init__(self, lengths: ArrayLike, batch_size: int, seed: int) -> None:
        self._lengths = np.asarray(lengths)
        self._batch_size = batch_size
        self._seed = seed
        self._epoch = -1
        self._order = self._starts = np.empty(0, np.int64)
        self.steps_per_epoch = math.ceil(len(self._lengths) / batch_size)

    def batch(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, (self._order, self._starts) = epoch, self._plan(epoch)
        start = self._starts[position]
        batch: list[int] = self._order[start : start + self._batch_size].tolist()
        return batch

    def _plan(self, epoch: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(len(self._lengths))
        window = np.arange(len(order)) // (self._batch_size * _WINDOW_BATCHES)
        order = order[np.lexsort((self._lengths[order], window))]
        return order, random.permutation(self.steps_per_epoch) * self._batch_size
