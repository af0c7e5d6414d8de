"""The two-stage blend: a classifier reads the last message, and one skill's matcher answers."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.config import NetworkConfig
from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.matching.context import Framer
from groundray.matching.matcher import Matches, Matching, Request
from groundray.matching.skills import skill_of
from groundray.networks import pretrained
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair, pair_network
from groundray.networks.weights import Frozen, Live
from groundray.stages import Example


@dataclass(frozen=True)
class SkillObjective:
    config: NetworkConfig
    skills: Sequence[str]
    known: Collection[str]

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        framed = Framer(self.config.base, self.config.max_tokens).replies(
            [turn.question for turn in turns]
        )
        return [
            Example((pair, self.skills.index(skill)), len(pair.ids), 1)
            for turn, pair in zip(turns, framed, strict=True)
            if (skill := skill_of(turn, self.known)) in self.skills
        ]

    def build(self) -> nn.Module:
        labels = {"id2label": dict(enumerate(self.skills)), "ignore_mismatched_sizes": True}
        network: nn.Module = pretrained.load_classifier(self.config.base, **labels)
        return network

    def loss(self, network: Any, inputs: Sequence[tuple[Pair, int]]) -> Tensor:
        logits = pair_network(network, Live(network.training))([pair for pair, _ in inputs])
        labels = torch.tensor([label for _, label in inputs], device=logits.device)
        return functional.cross_entropy(logits, labels, reduction="sum")

    def export(self, network: Any, folder: Path) -> None:
        pretrained.save(network, self.config.base, folder)


class Routed:
    def __init__(
        self, folder: Path, max_tokens: int, hardware: Hardware, load: Callable[[str], Matching]
    ) -> None:
        model = pretrained.load_classifier(folder)
        self._framer, self._tokens = Framer(folder, max_tokens), batch_tokens(hardware)
        self._classifier = pair_network(model, Frozen(hardware))
        self._matchers = {label: load(skill) for label, skill in model.config.id2label.items()}

    @torch.inference_mode()
    def match(self, requests: Sequence[Request]) -> list[Matches]:
        framed = self._framer.replies([request.turn.question for request in requests])
        labels = [int(row.argmax()) for row in run_batched(self._classifier, framed, self._tokens)]
        found = {
            label: iter(matcher.match([r for i, r in enumerate(requests) if labels[i] == label]))
            for label, matcher in self._matchers.items()
        }
        return [next(found[label]) for label in labels]
