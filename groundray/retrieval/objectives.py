"""What the cross-encoders are trained to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.config import NetworkConfig
from groundray.dialogue import Turn
from groundray.networks import pretrained
from groundray.networks.bert import Pair, pair_network
from groundray.networks.freezing import freeze_lowest
from groundray.networks.weights import Live
from groundray.retrieval.contests import contests
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import PairEncoder
from groundray.retrieval.pairwise import persona_queries
from groundray.stages import Example


@dataclass(frozen=True)
class CrossEncoderObjective:
    config: NetworkConfig

    def build(self) -> nn.Module:
        network: nn.Module = pretrained.load_cross_encoder(self.config.base)
        return network

    def export(self, network: Any, folder: Path) -> None:
        pretrained.save(network, self.config.base, folder)

    def _encoder(self) -> PairEncoder:
        return PairEncoder(self.config.base, self.config.max_tokens)

    def _logits(self, network: Any, pairs: Sequence[Pair]) -> Tensor:
        return pair_network(network, Live(network.training))(pairs)[:, 0]


class PersonaObjective(CrossEncoderObjective):
    """Was this persona used? Each persona's query, against the labelled passage."""

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        requests, labels = [], []
        for turn in turns:
            if turn.persona_indices is not None and turn.knowledge_index is not None:
                for index, query in enumerate(persona_queries(turn)):
                    requests.append((query, turn.knowledge[turn.knowledge_index].content))
                    labels.append(float(index in turn.persona_indices))
        pairs = self._encoder().encode(requests).pairs
        return [
            Example((pair, label), len(pair.ids), 1)
            for pair, label in zip(pairs, labels, strict=True)
        ]

    def loss(self, network: Any, inputs: Sequence[tuple[Pair, float]]) -> Tensor:
        logits = self._logits(network, [pair for pair, _ in inputs])
        labels = torch.tensor([label for _, label in inputs], device=logits.device)
        return functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")


@dataclass(frozen=True)
class PassageObjective(CrossEncoderObjective):
    """Rank the labelled passage above a few others, up to half from the same document."""

    negatives: int
    seed: int
    frozen_layers: float

    def build(self) -> nn.Module:
        network: Any = super().build()
        freeze_lowest(network.base_model, self.frozen_layers)
        return cast(nn.Module, network)

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        encoder, examples = self._encoder(), []
        for contest in contests(turns, self.seed):
            near = contest.same_document[: (self.negatives + 1) // 2]
            rivals = list(dict.fromkeys(near + contest.given))[: self.negatives]
            if rivals:
                query = Conversation(contest.turn).query()
                pairs = encoder.encode([(query, text) for text in (contest.answer, *rivals)]).pairs
                examples.append(Example(pairs, max(len(pair.ids) for pair in pairs), 1))
        return examples

    def loss(self, network: Any, inputs: Sequence[list[Pair]]) -> Tensor:
        logits = self._logits(network, [pair for pairs in inputs for pair in pairs])
        groups = logits.split([len(pairs) for pairs in inputs])
        return -torch.stack([group.log_softmax(0)[0] for group in groups]).sum()
