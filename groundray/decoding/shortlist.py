"""Scoring only the tokens that a grounded reply is likely to use."""

from collections.abc import Sequence

import torch
from torch import Tensor

from groundray.decoding.scores import Scores
from groundray.decoding.top_k import top_k
from groundray.networks.packing import attention_bias
from groundray.networks.ragged import Products, ranges
from groundray.networks.weights import Function

COMMON = 4096  # BPE numbers its tokens from the most frequent
_RESCUED = 32
_UNSURE = -1.6  # the log of 0.2


class Shortlist:
    """The common tokens, and each turn's own: the rarer ones in its source.

    A row with no likely token among them is scored against the rest of the vocabulary too.
    """

    def __init__(self, sources: Sequence[Sequence[int]], weight: Tensor) -> None:
        own = [sorted({token for token in source if token >= COMMON}) for source in sources]
        width = -(-max(_RESCUED, *map(len, own)) // _RESCUED) * _RESCUED
        self._tokens = torch.tensor([tokens + [0] * (width - len(tokens)) for tokens in own])
        self._weight = weight[self._tokens].mT.flatten(0, 1).contiguous()  # [turns * width, own]
        self._bias = attention_bias(self._tokens > 0, weight.dtype)

    def scores(self, x: Tensor, common: Tensor, turns: Tensor, rare: Function) -> Scores:
        own = Products(ranges(turns, x.shape[1]))(x, self._weight)
        own += self._bias.index_select(0, turns)
        logits, tokens = torch.cat([common, own], 1).float(), self._tokens.index_select(0, turns)
        log_probs = logits.log_softmax(1)
        unsure = (log_probs.amax(1) < _UNSURE).nonzero()[:, 0]
        if len(unsure):
            best, columns = top_k(rare(x[unsure]).float(), _RESCUED)
            logits[unsure, COMMON:] = -torch.inf
            logits[unsure, COMMON : COMMON + _RESCUED] = best
            tokens[unsure, :_RESCUED] = columns + COMMON
            log_probs[unsure] = logits[unsure].log_softmax(1)
        return Scores(log_probs, tokens)
