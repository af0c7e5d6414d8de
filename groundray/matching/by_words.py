"""What DF-QSM and PHMN share: embeddings from a base, and yes-or-no heads."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.matching.rescoring import RescorerConfig, Rescoring
from groundray.networks import pretrained

_WEIGHTS = "model.safetensors"

Features = tuple[NDArray[Any], ...]


class WordsConfig(RescorerConfig):
    tune_embeddings: bool = False


@dataclass(frozen=True)
class ByWords(Rescoring):
    config: WordsConfig
    rarity: NDArray[np.float32] | None  # of grams in the training data; None once it is trained

    @abstractmethod
    def network(self, vocabulary: int) -> Any: ...

    def build(self) -> nn.Module:
        table = pretrained.load_encoder(self.config.base).get_input_embeddings().weight.detach()
        network = self.network(len(table))
        embeddings = network.embeddings.weight.requires_grad_(self.config.tune_embeddings)
        if (width := embeddings.shape[1]) > table.shape[1]:
            raise GroundrayError(f"shape.width is {width}; the base has only {table.shape[1]}")
        centred = table - table.mean(0)
        principal = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -width:]
        # A word's length is its weight in a match.
        rarity = 1 if self.rarity is None else torch.tensor(self.rarity[: len(table), None])
        embeddings.data = functional.normalize(principal) * rarity * width**0.5
        embeddings.data[0] = 0
        built: nn.Module = network
        return built

    def forward(self, network: Any, features: Sequence[Features]) -> Tensor:
        device, parts = network.embeddings.weight.device, zip(*features, strict=True)
        logits: Tensor = network(*(torch.from_numpy(np.stack(part)).to(device) for part in parts))
        return logits

    def criterion(self, network: Any, logits: Tensor) -> Tensor:
        losses = -functional.logsigmoid(logits[:, 0]) - functional.logsigmoid(-logits[:, 1:]).mean(
            1
        )
        return (losses * logits.new_tensor(network.loss_weights())).sum()

    def export(self, network: Any, folder: Path) -> None:
        pretrained.load_tokenizer(self.config.base).save_pretrained(folder)
        save_file({k: v.contiguous() for k, v in network.state_dict().items()}, folder / _WEIGHTS)

    def load(self, folder: Path, hardware: Hardware) -> Callable[[Any, Tensor], Tensor]:
        weights = load_file(folder / _WEIGHTS)
        network = self.network(len(weights["embeddings.weight"]))
        try:
            network.load_state_dict(weights)
        except RuntimeError:
            raise GroundrayError("shape differs from that of the trained network") from None
        network.to(hardware.device, hardware.dtype).eval()
        votes = torch.tensor(network.vote_weights(), device=hardware.device).float()

        def score(features: Features, prior: Tensor) -> Tensor:
            logits = self.forward(network, [features])[0] + prior[:, None]
            return (logits.sigmoid() @ votes / votes.sum()).logit(1e-6)

        return score
