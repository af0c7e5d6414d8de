"""Products in which each row has a matrix of its own, without copying or padding any."""

import torch
from torch import Tensor


def ranges(blocks: Tensor, size: int) -> Tensor:
    """The numbers in each of these blocks of `size`, along a new last dimension."""
    within = torch.arange(size, dtype=blocks.dtype, device=blocks.device)
    return torch.add(within, blocks[..., None], alpha=size)


class Products:
    """Vector [..., n] times the n lines of a table that `lines` [..., n] names.

    That is a weighted sum of embeddings, for which torch has a fast kernel on every device.
    """

    def __init__(self, lines: Tensor) -> None:
        self._shape, self._lines = lines.shape[:-1], lines.reshape(-1)
        self._starts = torch.arange(
            0, lines.numel(), lines.shape[-1], dtype=lines.dtype, device=lines.device
        )

    def __call__(self, vectors: Tensor, table: Tensor) -> Tensor:
        """`table` is [lines, width], and the result [..., width]."""
        weights = vectors.reshape(-1).to(table.dtype)
        sums = torch.embedding_bag(table, self._lines, self._starts, per_sample_weights=weights)[0]
        return sums.view(*self._shape, -1).to(vectors.dtype)
