"""Two ways to use a transformers model's weights, so that one forward pass trains and serves."""

from collections.abc import Callable
from copy import deepcopy
from typing import Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.hardware import Hardware

Function = Callable[[Tensor], Tensor]
Module = TypeVar("Module", bound=nn.Module)


class Weights(Protocol):
    def linear(self, *layers: nn.Linear) -> Function:
        """The layers' outputs, side by side."""

    def module(self, module: Module) -> Module: ...

    def rate(self, dropout: float) -> float: ...


class Live:
    """Calls the modules themselves, which is what lets ZeRO-3 gather their parameters."""

    def __init__(self, dropout: bool) -> None:
        self._dropout = dropout

    def linear(self, *layers: nn.Linear) -> Function:
        if len(layers) == 1:
            return layers[0]
        return lambda x: torch.cat([layer(x) for layer in layers], -1)

    def module(self, module: Module) -> Module:
        return module

    def rate(self, dropout: float) -> float:
        return dropout if self._dropout else 0.0


class Frozen:
    """Copies the weights into the form that the hardware reads fastest."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware

    def linear(self, *layers: nn.Linear) -> Function:
        weight = self._join([layer.weight for layer in layers])
        bias = None if layers[0].bias is None else self._join([layer.bias for layer in layers])
        if not (self._hardware.is_cpu and torch.backends.mkldnn.is_available()):
            return lambda x: functional.linear(x, weight, bias)
        # A plain product lays the weights out anew in every call, which for a few rows takes
        # longer than the arithmetic.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 32)
        product = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: product(x, packed, bias, "none", [], "")

    def module(self, module: Module) -> Module:
        copy = deepcopy(module).requires_grad_(False)
        return copy.to(self._hardware.device, self._hardware.dtype)

    def rate(self, dropout: float) -> float:
        return 0.0

    def _join(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(
            [p.detach().to(self._hardware.device, self._hardware.dtype) for p in parts]
        )


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    if not x.is_cpu:
        return functional.dropout(x, rate)
    # torch draws one number an element on one thread; this gets four from each faster draw.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
    keep = torch.from_numpy((bits >= round(rate * 2**16)).view(np.uint8)).view(x.shape)
    return x * keep.to(x.dtype).div_(1 - rate)
