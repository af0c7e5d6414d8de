"""Training on a GPU with fewer, larger kernels."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.hardware import has_triton
from groundray.networks.weights import Function, Live

# In a step. With fewer, the GPU waits for Python, and compiling only adds to that.
_TOKENS_TO_COMPILE = 16_384
_ALIGNMENT = 64  # a product with an odd number of outputs is several times slower


def live_weights(model: nn.Module, tokens: int) -> Live:
    """For a pass over so many tokens."""
    first = next(model.parameters())
    if not first.is_cuda or first.dtype != torch.bfloat16 or hasattr(first, "ds_id"):  # ZeRO-3
        return Live(model.training)
    worth_it = tokens >= _TOKENS_TO_COMPILE and torch.is_grad_enabled() and has_triton()
    return Fused(model.training, worth_it)


class Fused(Live):
    """Reads the parameters without calling their modules."""

    def __init__(self, dropout: bool, compiled: bool) -> None:
        super().__init__(dropout)
        self._compiled = compiled

    def linear(self, *layers: nn.Linear) -> Function:
        if len(layers) == 1:
            return layers[0]
        weight, bias = (torch.cat([getattr(one, n) for one in layers]) for n in ("weight", "bias"))
        return partial(functional.linear, weight=weight, bias=bias)

    def logits(self, head: nn.Linear, bias: Tensor, x: Tensor) -> Tensor:
        more = -len(head.weight) % _ALIGNMENT
        weight = functional.pad(head.weight, (0, 0, 0, more))
        bias = functional.pad(bias.to(x.dtype), (0, more), value=-torch.inf)
        return functional.linear(x, weight, bias)

    def fuse(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return _compile(function) if self._compiled else function


@cache
def _compile(function: Callable[..., Tensor]) -> Any:
    return torch.compile(function, dynamic=True)
