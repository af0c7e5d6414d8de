"""GPT-2's forward pass without padding. Training and step-by-step decoding both build on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from groundray.networks import pretrained
from groundray.networks.attention import attend, split_heads
from groundray.networks.packing import Packing, attention_bias
from groundray.networks.weights import Function, Weights, dropout

_HEADS = "heads.safetensors"


class Block:
    def __init__(self, block: Any, weights: Weights, rate: float) -> None:
        self._norm, self._second_norm = weights.norm(block.ln_1), weights.norm(block.ln_2)
        self._inward, self._outward = map(weights.linear, (block.attn.c_attn, block.attn.c_proj))
        self._wide, self._narrow = map(weights.linear, (block.mlp.c_fc, block.mlp.c_proj))
        self._rate = rate

    def __call__(self, x: Tensor, mix: Function) -> Tensor:
        x = x + dropout(self._outward(mix(self._inward(self._norm(x)))), self._rate)
        wide = functional.gelu(self._wide(self._second_norm(x)), approximate="tanh")
        return x + dropout(self._narrow(wide), self._rate)


class Gpt2:
    def __init__(self, body: Any, weights: Weights) -> None:
        self.heads: int = body.config.n_head
        self.words: Any = weights.module(body.wte)
        self.positions: Any = weights.module(body.wpe)
        self._rate = weights.rate(body.config.resid_pdrop)
        self.blocks = [Block(block, weights, self._rate) for block in body.h]
        self.norm = weights.norm(body.ln_f)

    def states(
        self,
        sequences: Sequence[Sequence[int]],
        open_lengths: Sequence[int] | None = None,
        firsts: Tensor | None = None,
        kept: list[Tensor] | None = None,
    ) -> tuple[Tensor, Packing]:
        """[tokens, width]. The first `open_lengths` tokens of a sequence all see each other.

        `firsts` stands in for each first token's embedding. `kept` collects keys and values.
        """
        packing = Packing(sequences, self.words.weight.device)
        x = self.words(packing.ids)
        if firsts is not None:
            x = x.index_copy(0, packing.starts, firsts.to(x.dtype))
        x = dropout(x + self.positions(packing.positions), self._rate)
        places = torch.arange(packing.present.shape[1], device=x.device)
        opened = places < places.new_tensor(open_lengths or [0])[:, None, None, None]
        bias = attention_bias(opened | (places <= places[:, None]), x.dtype)

        def mix(projected: Tensor) -> Tensor:
            parts = split_heads(packing.spread(projected), 3, self.heads)
            if kept is not None:
                kept.append(parts[1:])
            return packing.pack(attend(parts[0], parts[1], parts[2], bias, self._rate))

        for block in self.blocks:
            x = block(x, mix)
        return self.norm(x), packing


def last_states(x: Tensor, packing: Packing, counts: Sequence[int]) -> Tensor:
    """Of each sequence, so many from its end."""
    firsts = packing.present.sum(1) - packing.starts.new_tensor(counts)
    return x[packing.positions >= firsts[packing.rows]]


def bag_of_words(logits: Tensor, replies: Sequence[Sequence[int]]) -> Tensor:
    """The log-probability of all the replies' tokens, each under its own reply's one row."""
    packing = Packing(replies, logits.device)
    return logits.log_softmax(1, torch.float32)[packing.rows, packing.ids].sum()


class Headed(nn.Module):
    """GPT-2 with further layers, which are stored beside it."""

    def __init__(self, lm: Any, **heads: nn.Module) -> None:
        super().__init__()
        self.lm, self.heads = lm, nn.ModuleDict(heads)

    def save(self, base: str | Path, folder: Path) -> None:
        pretrained.save(self.lm, base, folder)
        save_file(self.heads.state_dict(), folder / _HEADS)

    def restore(self, folder: Path) -> Self:
        self.heads.load_state_dict(load_file(folder / _HEADS))
        return self.eval()
