"""One worker's DeepSpeed engine."""

import math
import os
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import deepspeed
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn

from groundray.config import NetworkConfig, TrainingConfig
from groundray.hardware import Hardware
from groundray.stages import Objective
from groundray.training.examples import Examples
from groundray.training.zero import KINDS, WEIGHTS, gather, link_moments, quicken_norm, scatter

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
        checkpoint: Path | None,
    ) -> None:
        """Starts from the weights in `checkpoint`, if there is one. `restore` adds the rest."""
        self.rank, self._workers = distributed.get_rank(), distributed.get_world_size()
        self._objective, self._dropout = objective, training.dropout and network.dropout
        # DeepSpeed takes this as its CUDA device, which is wrong when workers share a card.
        os.environ["LOCAL_RANK"] = str(hardware.device.index or 0)
        # An optional op whose build takes half a minute, and fails without a compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        module = _Loss(objective)
        if checkpoint:
            module.network.load_state_dict(load_file(_file(checkpoint, WEIGHTS)), strict=False)
        for parameter in module.parameters():
            # As loaded, it may lie in a mapped file, at an odd address that ZeRO refuses.
            parameter.data = parameter.data.clone()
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
        if training.zero_stage < 3:
            quicken_norm(self._engine.optimizer)

    def train(self, examples: Examples, batch: Sequence[int], learning_rate: float) -> float:
        """Take one step on a global batch, and return its mean loss."""
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._engine.train(self._dropout)
        share = self._share(examples, batch) / examples.count(batch)
        self._engine.backward(share * self._workers)  # DeepSpeed averages the workers' gradients
        self._engine.step()
        return self.total(share.item())

    @torch.no_grad()
    def evaluate(self, examples: Examples, batch_size: int) -> float:
        self._engine.eval()
        ordered = examples.lengths.argsort(kind="stable").tolist()
        share = sum(self._share(examples, batch).item() for batch in batched(ordered, batch_size))
        return self.total(share) / examples.count(ordered)

    def _share(self, examples: Examples, batch: Sequence[int]) -> Tensor:
        """This worker's part of the summed loss."""
        mine = batch[self.rank :: self._workers]
        # A worker with nothing to do must still take part in every exchange.
        loss: Tensor = self._engine(examples.inputs(mine or batch[:1]))
        return loss if mine else loss * 0

    def total(self, value: float) -> float:
        """The sum of `value` over the workers."""
        summed = torch.tensor(value, dtype=torch.float64, device=self._engine.device)
        distributed.all_reduce(summed)
        return summed.item()

    def wait_for_all(self) -> None:
        self.total(0)

    def export(self, folder: Path | None) -> None:
        """As a plain model. Here and in `save`, one worker has a folder and the rest help it."""
        weights = gather(self._engine.module.network, WEIGHTS, keep=folder is not None)
        if folder:
            plain = self._objective.build()
            for name, whole in weights.items():
                plain.get_parameter(name).data = whole
            self._objective.export(plain, folder)

    def save(self, folder: Path | None) -> None:
        """Whole tensors, so that any number of workers can take them up, at any ZeRO stage."""
        link_moments(self._engine.optimizer)
        for kind in KINDS:
            tensors = gather(self._engine.module.network, kind, keep=folder is not None)
            if folder:
                save_file(tensors, _file(folder, kind))
            del tensors
        if folder:
            updates = next(iter(self._optimizer.state.values()))["step"]
            save_file({"step": updates.cpu()}, _file(folder, "step"))

    def restore(self, folder: Path, examples: Examples) -> None:
        # Adam has no state until its first update, and one at a rate of 0 changes no weight.
        for _ in range(self._engine.gradient_accumulation_steps()):
            self.train(examples, [0], learning_rate=0)
        link_moments(self._engine.optimizer)
        for kind in KINDS:
            scatter(self._engine.module.network, kind, load_file(_file(folder, kind)))
        updates = load_file(_file(folder, "step"))["step"]
        for state in self._optimizer.state.values():
            state["step"].copy_(updates)

    def restore_deepspeed(self, folder: Path) -> dict[str, Any]:
        """From the pickles of release 0.1, with as many workers as wrote them."""
        state: dict[str, Any] = self._engine.load_checkpoint(str(folder), "state")[1]["loop"]
        return state


def _file(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.safetensors"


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
