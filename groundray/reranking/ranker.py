"""The last word on a few candidates: a cross-encoder that reads the message with each."""

from collections.abc import Sequence

import torch

from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair, pair_network
from groundray.networks.pretrained import load_cross_encoder
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen

_TOKENS = 96  # of each text


class Ranker:
    def __init__(self, base: str, hardware: Hardware) -> None:
        self._network = pair_network(load_cross_encoder(base), Frozen(hardware))
        self._tokens, self._batch_tokens = Tokens(base), batch_tokens(hardware)

    @torch.inference_mode()
    def __call__(self, turn: Turn, replies: Sequence[str]) -> list[float]:
        opening, middle, closing = self._tokens.pair_frame()
        question, *own = self._tokens.encode([turn.question, *replies])
        first = opening + question[-_TOKENS:] + middle
        pairs = [Pair(first + ids[:_TOKENS] + closing, len(first)) for ids in own]
        return run_batched(self._network, pairs, self._batch_tokens)[:, 0].tolist()
