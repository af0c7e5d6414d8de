"""The best few of many log-probabilities."""

import torch
from torch import Tensor

_BLOCK = 32


def top_k(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `Tensor.topk`, over [rows, columns]."""
    rows, width = values.shape
    blocks = width // _BLOCK
    if blocks < 4 * count:
        return values.topk(min(count, width))
    # The best k lie in the best k blocks, and a block's maximum is cheap to find.
    maxima = values[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(2)
    starts = maxima.topk(count, sorted=False).indices * _BLOCK
    columns = (starts[..., None] + torch.arange(_BLOCK, device=values.device)).flatten(1)
    if width > blocks * _BLOCK:
        rest = torch.arange(blocks * _BLOCK, width, device=values.device)
        columns = torch.cat([columns, rest.expand(rows, -1)], 1)
    best, places = values.gather(1, columns).topk(count)
    return best, columns.gather(1, places)
