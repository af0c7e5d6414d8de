"""One worker's DeepSpeed engine."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import deepspeed
import torch
from deepspeed.utils import safe_get_full_fp32_param
from torch import Tensor, distributed, nn

from groundray.config import NetworkConfig, TrainingConfig
from groundray.hardware import Hardware
from groundray.stages import Example, Objective
from groundray.storage import writing

# ZeRO copies a group's gradients several times a step. On a CPU, copies of this many values stay
# in the cache, where those of a whole network are fresh memory each time.
_CPU_GROUP = 2_000_000


class _Loss(nn.Module):
    """Runs the objective inside the engine's forward pass, where ZeRO's hooks expect it."""

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.objective = objective
        self.network = objective.build()

    def forward(self, inputs: Sequence[Any]) -> Tensor:
        return self.objective.loss(self.network, inputs)


class Engine:
    def __init__(
        self,
        objective: Objective,
        network: NetworkConfig,
        training: TrainingConfig,
        hardware: Hardware,
    ) -> None:
        self.rank, self._workers = distributed.get_rank(), distributed.get_world_size()
        self._objective, self._dropout = objective, training.dropout and network.dropout
        # DeepSpeed takes this as its CUDA device, which is wrong when workers share a card.
        os.environ["LOCAL_RANK"] = str(hardware.device.index or 0)
        # An optional op whose build takes half a minute, and fails without a compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        module = _Loss(objective)
        self._optimizer = _optimizer(module, network, _CPU_GROUP if hardware.is_cpu else math.inf)
        settings = {
            "train_micro_batch_size_per_gpu": 1,  # unused: the sampler makes the batches
            "gradient_clipping": network.max_grad_norm,
            "bf16": {"enabled": hardware.dtype == torch.bfloat16},
            "steps_per_print": 2**62,
            "zero_optimization": {"stage": training.zero_stage},
        }
        if hardware.is_cpu:
            settings = _merge(settings, {"zero_optimization": {"reduce_bucket_size": _CPU_GROUP}})
        self._engine = deepspeed.initialize(
            model=module,
            optimizer=self._optimizer,
            config=_merge(settings, training.deepspeed),
            dist_init_required=False,
        )[0]

    def train(self, batch: Sequence[Example], learning_rate: float) -> float:
        """Take one step on a global batch, and return its mean loss."""
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._engine.train(self._dropout)
        share = self._share(batch) / sum(example.count for example in batch)
        self._engine.backward(share * self._workers)  # DeepSpeed averages the workers' gradients
        self._engine.step()
        return self.total(share.item())

    @torch.no_grad()
    def evaluate(self, examples: Sequence[Example], batch_size: int) -> float:
        self._engine.eval()
        ordered = sorted(examples, key=lambda example: example.length)
        starts = range(0, len(ordered), batch_size)
        share = sum(self._share(ordered[start : start + batch_size]).item() for start in starts)
        return self.total(share) / sum(example.count for example in examples)

    def _share(self, batch: Sequence[Example]) -> Tensor:
        """This worker's part of the summed loss."""
        mine = batch[self.rank :: self._workers]
        # A worker with nothing to do must still take part in every exchange.
        loss: Tensor = self._engine([example.inputs for example in mine or batch[:1]])
        return loss if mine else loss * 0

    def total(self, value: float) -> float:
        """The sum of `value` over the workers."""
        summed = torch.tensor(value, dtype=torch.float64, device=self._engine.device)
        distributed.all_reduce(summed)
        return summed.item()

    def export(self, folder: Path) -> None:
        """Gather the fp32 weights, which ZeRO has spread over the workers, into a plain model."""
        plain = self._objective.build() if self.rank == 0 else None
        for name, parameter in self._engine.module.network.named_parameters():
            if parameter.requires_grad:
                whole = safe_get_full_fp32_param(parameter)
                if plain is not None:
                    plain.get_parameter(name).data = whole.detach().to("cpu", copy=True)
        if plain is not None:
            with writing(folder) as draft:
                self._objective.export(plain, draft)

    def save(self, folder: str, state: dict[str, Any]) -> None:
        self._engine.save_checkpoint(folder, "state", {"loop": state}, save_latest=False)

    def restore(self, folder: str) -> dict[str, Any]:
        state: dict[str, Any] = self._engine.load_checkpoint(folder, "state")[1]["loop"]
        return state


def _optimizer(module: nn.Module, config: NetworkConfig, group_size: float) -> torch.optim.AdamW:
    """torch's own: an optimizer named in DeepSpeed's settings would have to be compiled."""
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    groups: list[list[nn.Parameter]] = [[]]
    for matrix in (parameter for parameter in trained if parameter.ndim > 1):
        if sum(map(Tensor.numel, groups[-1])) >= group_size:
            groups.append([])
        groups[-1].append(matrix)
    vectors: dict[str, Any] = {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0}
    return torch.optim.AdamW(
        [*({"params": group} for group in groups), vectors],
        lr=config.learning_rate,
        weight_decay=config.weight_decay,
        fused=True,
    )


def _merge(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return settings | {
        key: _merge(settings.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
