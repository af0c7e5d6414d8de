"""Whole fp32 tensors from the pieces that ZeRO spreads over the workers, and back."""

from collections.abc import Sequence
from typing import Any

import torch
from deepspeed import utils
from torch import Tensor, distributed, nn
from torch.nn import functional

from groundray.errors import GroundrayError

WEIGHTS = "weights"
KINDS = (WEIGHTS, "exp_avg", "exp_avg_sq")  # and Adam's two moments
_PIECE = 2**17  # values that stay in the cache, and that fp32 sums well


def link_moments(zero: Any) -> None:
    """ZeRO 1 and 2 look for them only once, when just the first group of parameters has any."""
    if hasattr(zero, "_hp_optimizer_states_linked"):
        zero._hp_optimizer_states_linked = False
        zero._lazy_init_hp_params_optimizer_state()


def quicken_norm(zero: Any) -> None:
    """ZeRO 1 and 2 take the gradients' norm in fp64, one by one: a tenth of a step."""

    def norm(gradients: Sequence[Tensor], *_: Any, **__: Any) -> Tensor:
        if gradients[0].is_cuda:
            norms = torch._foreach_norm(list(gradients), 2, torch.float32)
            squares = torch.stack(norms).square().sum()
        else:
            pieces = (p.float() for whole in gradients for p in whole.flatten().split(_PIECE))
            squares = sum((p.dot(p) for p in pieces), torch.zeros((), dtype=torch.float64))
        distributed.all_reduce(squares)
        return squares.sqrt().float()

    zero.get_grad_norm_direct = norm


def gather(network: nn.Module, kind: str, keep: bool) -> dict[str, Tensor]:
    """Every worker must call this. Only those that `keep` the tensors get them."""
    tensors = {}
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        if kind == WEIGHTS:
            whole = utils.safe_get_full_fp32_param(parameter)
        else:
            whole = utils.safe_get_full_optimizer_state(parameter, kind)
        if keep:
            # The loss shows this only a step later, when the last good checkpoint would be gone.
            if not whole.sum().isfinite():
                raise GroundrayError(f"{name} diverged; lower the learning rate")
            tensors[name] = whole.detach().to("cpu", copy=True)
    return tensors


def scatter(network: nn.Module, kind: str, tensors: dict[str, Tensor]) -> None:
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        whole = tensors[name]
        if not hasattr(parameter, "ds_id"):
            if kind == WEIGHTS:
                utils.safe_set_full_fp32_param(parameter, whole)
            else:
                utils.safe_set_full_optimizer_state(parameter, whole, kind)
            continue
        # ZeRO-3's setters of whole tensors fail on one that the workers cannot share evenly.
        workers = distributed.get_world_size()
        padded = functional.pad(whole.flatten(), (0, -whole.numel() % workers))
        piece = padded.chunk(workers)[distributed.get_rank()]
        if kind == WEIGHTS:
            utils.safe_set_local_fp32_param(parameter, piece)
        else:
            utils.safe_set_local_optimizer_state(parameter, piece, kind)
