"""Running a network over many sequences, in batches of like length."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from groundray.hardware import Hardware
from groundray.networks.bert import Pair

# Tokens in one forward pass: few enough for a CPU's cache, or enough to fill a GPU.
_CPU_TOKENS, _GPU_TOKENS = 2048, 65536


def run_batched(
    network: Callable[[Sequence[Pair]], Tensor], inputs: Sequence[Pair], batch_tokens: int
) -> Tensor:
    """The network's outputs, in the order of `inputs`."""
    batches = list(like_lengths([one.ids for one in inputs], batch_tokens))
    if not batches:
        return torch.empty(0)
    outputs = torch.cat([network([inputs[index] for index in batch]) for batch in batches])
    order = torch.tensor([index for batch in batches for index in batch], device=outputs.device)
    return outputs[order.argsort()]


def batch_tokens(hardware: Hardware) -> int:
    return _CPU_TOKENS if hardware.is_cpu else _GPU_TOKENS


def like_lengths(sequences: Sequence[Sequence[int]], tokens: int) -> Iterator[list[int]]:
    """Groups of positions, each with at most `tokens` once it is padded."""
    batch: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: len(sequences[index])):
        if batch and (len(batch) + 1) * len(sequences[index]) > tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
