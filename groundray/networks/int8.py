"""Matrix products in 8 bits, on a CPU with instructions for them.

No row's result depends on another row: an input's scale is either fixed, or that row's own.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]
Table = Callable[[Any], Tensor]  # takes what a tensor can be indexed with

_HEADROOM = 1.1  # over the greatest value that the rehearsal met
_MIDDLE, _GELU_ZERO = 128, 16  # the level that stands for 0: oneDNN is slow on signed inputs
_GELU_LEAST = -0.17
_SMOOTHING = 0.7
_HAS_VNNI = torch.cpu._is_vnni_supported()
# Without VNNI, pairs of products are summed in 16 bits, and 8-bit weights would overflow.
_TOP_WEIGHT = 127 if _HAS_VNNI else 63


def post_operation(gelu: bool) -> tuple[str, list[float], str]:
    return ("gelu", [], "none") if gelu else ("none", [], "")


def _round(weight: Tensor, top: int = _MIDDLE - 1) -> tuple[Tensor, Tensor]:
    scales = weight.abs().amax(1).clamp(min=1e-12) / top
    return (weight / scales[:, None]).round_().to(torch.int8), scales


def table(weight: Tensor, dtype: torch.dtype) -> Table:
    """Rows that take less memory, and are widened as they are looked up."""
    whole, scales = _round(weight)
    return lambda rows: whole[rows].float().mul_(scales[rows][..., None]).to(dtype)


def weights_only(weight: Tensor) -> Function:
    """For a row or two, whose time all goes to reading the weights."""
    whole, scales = _round(weight)
    scales = scales.bfloat16()  # the type that the kernel is fast in, even with only AVX2
    return lambda x: torch._weight_int8pack_mm(x.bfloat16(), whole, scales).to(x.dtype)


def _product(
    weight: Tensor, bias: Tensor | None, zero: int, output: torch.dtype, gelu: bool = False
) -> Function:
    """Of levels from 0 to 255, which are rounded down."""
    whole, scales = _round(weight, _TOP_WEIGHT)
    if not _HAS_VNNI:
        convolve = _convolution(whole, scales, bias, zero, output)
        return (lambda levels: functional.gelu(convolve(levels))) if gelu else convolve
    packed = torch.ops.onednn.qlinear_prepack(whole, [32, whole.shape[1]])
    zeros = torch.zeros(len(scales), dtype=torch.int64)
    rest = 1.0, zero, packed, scales, zeros, bias, 1.0, 0, output, *post_operation(gelu)
    product = torch.ops.onednn.qlinear_pointwise.default
    return lambda levels: product(_bytes(levels), *rest)


def _convolution(
    whole: Tensor, scales: Tensor, bias: Tensor | None, zero: int, output: torch.dtype
) -> Function:
    """The same product, with each row as a pixel.

    Without VNNI, oneDNN's product lays the weights out anew in every call, which for a few rows
    takes longer than the arithmetic. Its convolution does not.
    """
    pointwise = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation, groups
    kernel, shape = whole[..., None, None], [1, whole.shape[1], 1, 32]
    packed = torch.ops.onednn.qconv_prepack(kernel, scales, 1.0, zero, *pointwise, shape)
    zeros = torch.zeros(len(scales), dtype=torch.int64)
    rest = 1.0, zero, packed, scales, zeros, bias, *pointwise, 1.0, 0, output
    convolve, then = torch.ops.onednn.qconv_pointwise.default, post_operation(gelu=False)

    def run(levels: Tensor) -> Tensor:
        image = _bytes(levels).reshape(1, 1, -1, levels.shape[-1]).permute(0, 3, 1, 2)
        y: Tensor = convolve(image, *rest, *then)
        return y.permute(0, 2, 3, 1).view(*levels.shape[:-1], -1)

    return run


def _bytes(levels: Tensor) -> Tensor:
    return levels.int().byte()  # twice as fast as one cast


def after_gelu(weight: Tensor, bias: Tensor, output: torch.dtype) -> Function:
    """GELU's output has rare, tall spikes, which no fixed scale holds. Each row gets its own."""
    top, zero, bias = 255 - _GELU_ZERO, torch.tensor(_GELU_ZERO + 0.5), bias.clone()
    product = _product(weight / top, None, _GELU_ZERO, torch.float32)

    def run(x: Tensor) -> Tensor:
        tallest = x.amax(-1, keepdim=True).clamp_(min=-_GELU_LEAST * top / _GELU_ZERO)
        y = product(torch.addcdiv(zero, x, tallest, value=top))
        return torch.addcmul(bias, y, tallest).to(output)

    return run


class Rehearsed:
    """Runs in floating point and watches its inputs, until `settle` fixes their scale."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool) -> None:
        self._weight, self._gelu = weight, gelu
        self._output = torch.float32 if gelu else None  # as `after_gelu` takes it
        self._bias = weight.new_zeros(len(weight)) if bias is None else bias
        self._seen: list[Tensor] = []
        self._run: Function = self._watch

    def __call__(self, x: Tensor) -> Tensor:
        return self._run(x)

    def _watch(self, x: Tensor) -> Tensor:
        self._seen.append(x.flatten(0, -2))
        y = functional.linear(x, self._weight.to(x.dtype), self._bias.to(x.dtype))
        return functional.gelu(y.float()) if self._gelu else y

    def settle(self) -> None:
        self._run = self._in_8_bits(torch.cat(self._seen).float(), self._seen[0].dtype)
        del self._weight, self._bias, self._seen

    def _in_8_bits(self, seen: Tensor, dtype: torch.dtype) -> Function:
        weight, centre = self._weight, seen.mean(0)
        reach = _at_least_median((seen - centre).abs().amax(0))
        spread = _spread(reach, weight, _SMOOTHING)
        steps = spread * (reach / spread).max() * _HEADROOM / (_MIDDLE - 1)
        bias = self._bias + weight @ centre
        product = _product(weight * steps, bias, _MIDDLE, self._output or dtype, self._gelu)
        inverse, offset = 1 / steps, _MIDDLE + 0.5 - centre / steps
        return lambda x: product(torch.addcmul(offset, x, inverse).clamp_(0, 255))


class RowScaled(Rehearsed):
    """For T5, whose tokens differ too much in size for one scale. It has no bias."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__(weight, None, gelu=False)

    def _in_8_bits(self, seen: Tensor, dtype: torch.dtype) -> Function:
        usual = functional.normalize(seen, torch.inf).square().mean(0).sqrt()
        spread, top = _spread(_at_least_median(usual), self._weight, 0.5), _MIDDLE - 1
        product = _product(self._weight * (spread / top), None, _MIDDLE, dtype)
        inverse, middle = 1 / spread, torch.tensor(_MIDDLE + 0.5)

        def run(x: Tensor) -> Tensor:
            x = x * inverse
            tallest = x.abs().amax(-1, keepdim=True).clamp_(min=1e-12)
            return product(torch.addcdiv(middle, x, tallest, value=top)).mul_(tallest)

        return run


def _at_least_median(reach: Tensor) -> Tensor:
    return reach.clamp(min=reach.median().item() or 1e-6)  # a quiet channel may wake


def _spread(reach: Tensor, weight: Tensor, share: float) -> Tensor:
    """A few channels are far larger than the rest. The weights take over a share of that spread
    (Xiao et al., 2023).
    """
    return reach**share / weight.abs().amax(0).clamp(min=1e-6) ** (1 - share)
