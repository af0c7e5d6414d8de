"""Giving a short text one of a few labels: a skill, a length, a dialogue act or a style."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.config import NetworkConfig
from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.networks import pretrained
from groundray.networks.bert import Pair, framed, pair_network
from groundray.networks.scoring import PairScorer
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Live
from groundray.stages import Example


@dataclass(frozen=True)
class LabelObjective:
    config: NetworkConfig
    labels: Sequence[str]
    labelled: Callable[[Turn], Iterable[tuple[str, str]]]  # texts with their labels

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        known = [pair for turn in turns for pair in self.labelled(turn) if pair[1] in self.labels]
        pairs = framed(Tokens(self.config.base), [t for t, _ in known], self.config.max_tokens)
        return [
            Example((pair, self.labels.index(label)), len(pair.ids), 1)
            for pair, (_, label) in zip(pairs, known, strict=True)
        ]

    def build(self) -> nn.Module:
        labels = {"id2label": dict(enumerate(self.labels)), "ignore_mismatched_sizes": True}
        network: nn.Module = pretrained.load_classifier(self.config.base, **labels)
        return network

    def loss(self, network: Any, inputs: Sequence[tuple[Pair, int]]) -> Tensor:
        logits = pair_network(network, Live(network.training))([pair for pair, _ in inputs])
        labels = torch.tensor([label for _, label in inputs], device=logits.device)
        return functional.cross_entropy(logits, labels, reduction="sum")

    def export(self, network: Any, folder: Path) -> None:
        pretrained.save(network, self.config.base, folder)


class Classifier:
    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._scorer = PairScorer(pretrained.load_classifier(base), hardware)
        self.labels, self._tokens, self._max_tokens = self._scorer.labels, Tokens(base), max_tokens

    def logits(self, texts: Sequence[str]) -> Tensor:
        return self._scorer(framed(self._tokens, texts, self._max_tokens))

    def label(self, texts: Sequence[str]) -> list[str]:
        return [self.labels[best] for best in self.logits(texts).argmax(1).tolist()]
