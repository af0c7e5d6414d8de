"""A trained encoder, classifier or cross-encoder at work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair, PairNetwork, pair_network
from groundray.networks.weights import Frozen


def freeze(
    build: Callable[[Frozen], PairNetwork], hardware: Hardware, rehearsal: Sequence[Pair]
) -> PairNetwork:
    """With `rehearsal`, inputs like those to come, a CPU that lacks bf16 multiplies in 8 bits."""
    in_8_bits = bool(rehearsal) and hardware.has_int8 and hardware.dtype == torch.float32
    network = build(weights := Frozen(hardware, in_8_bits))
    if in_8_bits:
        with torch.inference_mode():
            network(rehearsal)
        weights.settle()
    return network


class PairScorer:
    def __init__(self, model: Any, hardware: Hardware, rehearsal: Sequence[Pair] = ()) -> None:
        self.labels: list[str] = [name for _, name in sorted(model.config.id2label.items())]
        self._network = freeze(partial(pair_network, model), hardware, rehearsal)
        self._batch_tokens = batch_tokens(hardware)

    @torch.inference_mode()
    def __call__(self, pairs: Sequence[Pair]) -> Tensor:
        """Logits [pairs, labels]."""
        return run_batched(self._network, pairs, self._batch_tokens).view(-1, len(self.labels))
