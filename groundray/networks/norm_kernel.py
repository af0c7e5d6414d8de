"""A residual's sum and its layer norm in one Triton kernel, for inference."""

import torch
import triton
import triton.language as tl
from torch import Tensor


def add_norm(update: Tensor, residual: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    out, width = torch.empty_like(update), len(weight)
    block = triton.next_power_of_2(width)
    _add_norm[(len(update),)](
        update, residual, weight, bias, out, eps, width, block, num_warps=max(1, block // 512)
    )
    return out


@triton.jit
def _add_norm(
    update: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    eps: float,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    columns = tl.arange(0, BLOCK)
    inside, own = columns < WIDTH, tl.program_id(0).to(tl.int64) * WIDTH + columns
    scale = tl.load(weight + columns, inside).to(tl.float32)
    shift = tl.load(bias + columns, inside).to(tl.float32)
    x = tl.load(update + own, inside, 0.0).to(tl.float32)
    x += tl.load(residual + own, inside, 0.0).to(tl.float32)
    x = tl.where(inside, x - tl.sum(x) / WIDTH, 0.0)
    tl.store(out + own, x * tl.rsqrt(tl.sum(x * x) / WIDTH + eps) * scale + shift, inside)
