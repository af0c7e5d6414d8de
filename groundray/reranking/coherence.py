"""PLATO-2's evaluator: whether a reply follows from the conversation (Bao et al., 2020)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair
from groundray.networks.gpt2 import Gpt2, Headed, last_states
from groundray.networks.joined import join
from groundray.networks.pretrained import load_gpt2, locate
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen

_CONTEXT_TOKENS, _REPLY_TOKENS = 48, 32


def evaluator(lm: Any) -> Headed:
    """The last token of its vocabulary is the mask."""
    return Headed(lm, judge=nn.Linear(lm.config.n_embd, 1))


def exchanges(tokens: Tokens, turn: Turn, replies: Sequence[str]) -> list[list[int]]:
    """The state of the last token gives the verdict."""
    context, _ = join(tokens, [], turn.utterances, [], _CONTEXT_TOKENS)
    own = tokens.encode([reply.strip() for reply in replies])
    return [[*context, tokens.end, *ids[:_REPLY_TOKENS], tokens.end] for ids in own]


class Coherence:
    def __init__(self, base: str, hardware: Hardware) -> None:
        folder, weights = locate(base), Frozen(hardware)
        network = evaluator(load_gpt2(folder)).restore(folder)
        self._gpt2 = Gpt2(network.lm.transformer, weights)
        self._judge = weights.module(network.heads["judge"])
        self._tokens, self._batch_tokens = Tokens(folder), batch_tokens(hardware)

    @torch.inference_mode()
    def __call__(self, turn: Turn, replies: Sequence[str]) -> list[float]:
        pairs = [Pair(ids, 0) for ids in exchanges(self._tokens, turn, replies)]
        return run_batched(self._logits, pairs, self._batch_tokens).tolist()

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        sequences = [pair.ids for pair in pairs]
        x, packing = self._gpt2.states(sequences, [*map(len, sequences)])
        logits: Tensor = self._judge(last_states(x, packing, [1] * len(pairs)))
        return logits[:, 0].float()
