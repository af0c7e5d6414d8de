"""Bi- and poly-encoders (Humeau et al., 2019): one network for contexts, one for candidates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from groundray.errors import GroundrayError
from groundray.networks import pretrained
from groundray.networks.bert import BertEncoder, Pair
from groundray.networks.weights import Weights

SCALE = 20.0  # turns a cosine into a logit
_CODES = "codes.safetensors"

Kind = Literal["mean", "learnt", "first", "last", "last-and-first"]


class Codes(NamedTuple):
    """How a context's states become its vectors. `mean` is the bi-encoder."""

    kind: Kind = "mean"
    number: int = 1


class DualEncoder(nn.Module):
    def __init__(self, context: Any, candidate: Any, codes: Codes) -> None:
        super().__init__()
        self.context, self.candidate, self.codes = context, candidate, codes
        for tower in (context, candidate):
            if tower.config.model_type not in ("bert", "roberta"):
                raise GroundrayError(f"expected BERT or RoBERTa, not {tower.config.model_type}")
            # Tuning all but the embeddings scored best in the publication. The pooler is unused.
            tower.embeddings.requires_grad_(False)
            tower.pooler.requires_grad_(False)
        width = context.config.hidden_size
        self.learnt = nn.Linear(width, codes.number, bias=False) if codes.kind == "learnt" else None

    @classmethod
    def load(cls, base: str | Path, codes: Codes, shared: bool = False) -> "DualEncoder":
        """From a pre-trained encoder, or from what `save` wrote."""
        folder = pretrained.locate(base)
        context = pretrained.load_encoder(folder)
        if (folder / "candidate").is_dir():
            candidate = pretrained.load_encoder(folder / "candidate")
        else:
            candidate = context if shared else pretrained.load_encoder(folder)
        network = cls(context, candidate, codes)
        if network.learnt and (folder / _CODES).exists():
            saved = load_file(folder / _CODES)
            if len(saved["weight"]) != codes.number:
                raise GroundrayError(f"{base} has {len(saved['weight'])} codes, not {codes.number}")
            network.learnt.load_state_dict(saved)
        return network.eval()

    def save(self, base: str | Path, folder: Path) -> None:
        pretrained.save(self.context, base, folder)
        pretrained.save(self.candidate, base, folder / "candidate")
        if self.learnt:
            save_file(self.learnt.state_dict(), folder / _CODES)


class Towers:
    """The forward passes. All vectors have length 1."""

    def __init__(self, network: DualEncoder, weights: Weights) -> None:
        self.context = BertEncoder(network.context, weights)
        shared = network.candidate is network.context
        self.candidate = self.context if shared else BertEncoder(network.candidate, weights)
        self.candidates = self.candidate.mean_direction
        self._codes = network.codes
        self._learnt = network.learnt and weights.module(network.learnt)

    def contexts(self, pairs: Sequence[Pair]) -> Tensor:
        """[contexts, codes, width]"""
        x, packing = self.context.states(pairs)
        kind, number = self._codes
        if kind == "mean":
            vectors = packing.sums(x)[:, None]
        elif self._learnt:
            logits = packing.spread(self._learnt(x).float()).mT + packing.bias(torch.float)[:, 0]
            vectors = logits.softmax(-1) @ packing.spread(x.float())
        else:
            last = packing.present.sum(1, keepdim=True) - 1
            places = torch.arange(number, device=x.device).minimum(last)  # a short text repeats
            places = places if kind == "first" else last - places
            places = functional.pad(places, (0, int(kind == "last-and-first")))
            vectors = x[packing.starts[:, None] + places].float()
        return functional.normalize(vectors, dim=-1)


def match(contexts: Tensor, candidates: Tensor) -> Tensor:
    """[contexts, candidates]. Each candidate attends to each context's vectors."""
    products = contexts.flatten(0, 1).to(candidates.dtype) @ candidates.T
    logits = SCALE * products.float().view(*contexts.shape[:2], -1)
    return (logits.softmax(1) * logits).sum(1)
