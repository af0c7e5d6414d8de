"""Two ways to use a transformers model's weights, so that one forward pass trains and serves."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import GELUActivation
from transformers.pytorch_utils import Conv1D

from groundray.hardware import Hardware
from groundray.networks.int8 import Function as Function
from groundray.networks.int8 import (
    Rehearsed,
    RowScaled,
    Table,
    after_gelu,
    post_operation,
    table,
    weights_only,
)

Halves = tuple[Function, Function]
Closing = Callable[[Tensor, Tensor], Tensor]  # of what a sublayer mixed, and its input


class Weights(Protocol):
    def linear(self, *layers: nn.Linear) -> Function:
        """The layers' outputs, side by side."""

    def feed_forward(
        self, wide: nn.Linear, activation: Any, narrow: nn.Linear, dropout: float = 0.0
    ) -> Halves:
        """The part up to the activation and its dropout, and the rest."""

    def closing(self, outward: Function, norm: nn.LayerNorm, dropout: float) -> Closing:
        """Project out, add the residual, normalise."""

    def module[Module: nn.Module](self, module: Module) -> Module: ...

    def table(self, embedding: nn.Embedding) -> Function: ...

    def norm(self, norm: nn.LayerNorm) -> Function: ...

    def rate(self, dropout: float) -> float: ...


class Live:
    """Calls the modules themselves, which is what lets ZeRO-3 gather their parameters."""

    def __init__(self, dropout: bool) -> None:
        self._dropout = dropout

    def linear(self, *layers: nn.Linear) -> Function:
        if len(layers) == 1:
            return layers[0]
        return lambda x: torch.cat([layer(x) for layer in layers], -1)

    def feed_forward(
        self, wide: nn.Linear, activation: Any, narrow: nn.Linear, dropout: float = 0.0
    ) -> Halves:
        return partial(self.fuse(_widen), wide, activation, self.rate(dropout)), narrow

    def closing(self, outward: Function, norm: nn.LayerNorm, dropout: float) -> Closing:
        return partial(self.fuse(_close), outward, norm, self.rate(dropout))

    def logits(self, head: nn.Linear, bias: Tensor, x: Tensor) -> Tensor:
        """Columns beyond the vocabulary's may follow, at -inf."""
        logits: Tensor = head(x)
        return logits + bias if bias.any() else logits

    def fuse(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return function

    def module[Module: nn.Module](self, module: Module) -> Module:
        return module

    def table(self, embedding: nn.Embedding) -> Function:
        return embedding

    def norm(self, norm: nn.LayerNorm) -> Function:
        return norm

    def rate(self, dropout: float) -> float:
        return dropout if self._dropout else 0.0


def _widen(wide: Function, activation: Function, rate: float, x: Tensor) -> Tensor:
    return dropout(activation(wide(x)), rate)


def _close(outward: Function, norm: Function, rate: float, x: Tensor, residual: Tensor) -> Tensor:
    return norm(dropout(outward(x), rate) + residual)


class Frozen:
    """Copies the weights into the form that the hardware reads fastest.

    With `int8`, and a CPU that has it, run the network on typical input and then call `settle`.
    """

    def __init__(self, hardware: Hardware, int8: bool = False) -> None:
        self._hardware, self._int8 = hardware, int8 and hardware.has_int8
        self._unsettled: list[Rehearsed] = []
        self.device = hardware.device

    def linear(self, *layers: nn.Linear) -> Function:
        # GPT-2's layers hold their weights the other way round.
        weights = [one.weight.T if isinstance(one, Conv1D) else one.weight for one in layers]
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        return self.product(torch.cat(weights) if len(layers) > 1 else weights[0], bias)

    def feed_forward(
        self, wide: nn.Linear, activation: Any, narrow: nn.Linear, dropout: float = 0.0
    ) -> Halves:
        if not isinstance(activation, GELUActivation):
            floating = Frozen(self._hardware).linear
            widen = floating(wide)
            return lambda x: activation(widen(x)), floating(narrow)
        widen = self.product(wide.weight, wide.bias, gelu=True)
        if not self._int8:
            return widen, self.linear(narrow)
        return widen, after_gelu(narrow.weight.detach(), narrow.bias.detach(), self._hardware.dtype)

    def closing(self, outward: Function, norm: nn.LayerNorm, dropout: float) -> Closing:
        if not self._hardware.has_kernels:
            return partial(_close, outward, self.norm(norm), 0.0)
        from groundray.networks.norm_kernel import add_norm

        copy = self.module(norm)
        weight, bias, epsilon = copy.weight, copy.bias, copy.eps
        return lambda x, residual: add_norm(outward(x), residual, weight, bias, epsilon)

    def uneven_linear(self, *layers: nn.Linear) -> Function:
        """For layers with no bias, whose input differs widely in size from token to token."""
        if not self._hardware.has_int8:
            return self.linear(*layers)
        self._unsettled.append(RowScaled(torch.cat([layer.weight.detach() for layer in layers])))
        return self._unsettled[-1]

    def row_linear(self, *layers: nn.Linear) -> Function:
        """For layers with no bias, that see only a row or two."""
        if not self._hardware.has_int8:
            return self.linear(*layers)
        return weights_only(torch.cat([layer.weight.detach() for layer in layers]))

    def product(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> Function:
        device, dtype = self._hardware.device, self._hardware.dtype
        weight, bias = weight.detach().contiguous(), None if bias is None else bias.detach()
        if self._int8:
            self._unsettled.append(Rehearsed(weight, bias, gelu))
            return self._unsettled[-1]
        weight, bias = weight.to(device, dtype), None if bias is None else bias.to(device, dtype)
        if gelu and bias is not None and device.type == "cuda" and dtype == torch.bfloat16:
            # cuBLAS applies GELU's tanh form, which differs by less than bf16 rounds.
            return lambda x: torch._addmm_activation(bias, x, weight.T, use_gelu=True)
        if not (self._hardware.is_cpu and torch.backends.mkldnn.is_available()):
            plain = partial(functional.linear, weight=weight, bias=bias)
            return (lambda x: functional.gelu(plain(x))) if gelu else plain
        # A plain product lays the weights out anew in every call, which for a few rows takes
        # longer than the arithmetic.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 32)
        product, then = torch.ops.mkldnn._linear_pointwise.default, post_operation(gelu)
        return lambda x: product(x, packed, bias, *then)

    def settle(self) -> None:
        while self._unsettled:
            self._unsettled.pop().settle()

    def module[Module: nn.Module](self, module: Module) -> Module:
        copy = deepcopy(module).requires_grad_(False)
        return copy.to(self._hardware.device, self._hardware.dtype)

    def table(self, embedding: nn.Embedding | nn.Linear) -> Table:
        if self._int8:
            return table(embedding.weight.detach(), self._hardware.dtype)
        return self.module(embedding).weight.__getitem__

    def norm(self, norm: nn.LayerNorm) -> Function:
        copy = self.module(norm)  # calling the module would cost more than a few rows' arithmetic
        shape, weight, bias, epsilon = copy.normalized_shape, copy.weight, copy.bias, copy.eps
        return lambda x: torch.layer_norm(x, shape, weight, bias, epsilon)

    def rate(self, dropout: float) -> float:
        return 0.0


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
