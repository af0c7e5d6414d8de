"""Global batch i is a function of the lengths, the seed and i alone; ranks take slices of it."""

import math
from collections.abc import Sequence

import numpy as np

# Examples are sorted within windows of this many batches: little padding, yet new company for
# each example every epoch.
_WINDOW_BATCHES = 32


class BatchSampler:
    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int) -> None:
        self._lengths = np.asarray(lengths)
        self._batch_size = batch_size
        self._seed = seed
        self._epoch = -1
        self._batches: list[list[int]] = []
        self.steps_per_epoch = math.ceil(len(lengths) / batch_size)

    def batch(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._plan(epoch)
        return self._batches[position]

    def _plan(self, epoch: int) -> list[list[int]]:
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(len(self._lengths))
        window = np.arange(len(order)) // (self._batch_size * _WINDOW_BATCHES)
        order = order[np.lexsort((self._lengths[order], window))]
        starts = random.permutation(self.steps_per_epoch) * self._batch_size
        return [order[start : start + self._batch_size].tolist() for start in starts]
