"""A trained classifier or cross-encoder at work."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair, pair_network
from groundray.networks.weights import Frozen


class PairScorer:
    def __init__(self, model: Any, hardware: Hardware) -> None:
        self.labels: list[str] = [name for _, name in sorted(model.config.id2label.items())]
        self._network = pair_network(model, Frozen(hardware))
        self._batch_tokens = batch_tokens(hardware)

    @torch.inference_mode()
    def __call__(self, pairs: Sequence[Pair]) -> Tensor:
        """Logits [pairs, labels]."""
        return run_batched(self._network, pairs, self._batch_tokens).view(-1, len(self.labels))
