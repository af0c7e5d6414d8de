"""The cross-encoder: a context and a reply pass through one network together."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from groundray.hardware import Hardware
from groundray.matching.context import Framer
from groundray.matching.rescoring import Featurizer, Rescoring
from groundray.networks import pretrained
from groundray.networks.bert import Pair, pair_network
from groundray.networks.weights import Live
from groundray.retrieval.cross_encoder import CrossEncoder


class CrossRescoring(Rescoring):
    def featurizer(self, source: str | Path) -> Featurizer:
        framer = Framer(source, self.config.max_tokens)
        return lambda context, sessions: framer.pairs(context, [one.reply for one in sessions])

    def length(self, features: list[Pair]) -> int:
        return max(len(pair.ids) for pair in features)

    def build(self) -> nn.Module:
        network: Any = pretrained.load_cross_encoder(self.config.base)
        network.get_input_embeddings().requires_grad_(False)
        built: nn.Module = network
        return built

    def forward(self, network: Any, features: Sequence[list[Pair]]) -> Tensor:
        pairs = [pair for own in features for pair in own]
        return pair_network(network, Live(network.training))(pairs).view(len(features), -1, 1)

    def criterion(self, network: Any, logits: Tensor) -> Tensor:
        return -logits.log_softmax(1)[:, 0].sum()

    def export(self, network: Any, folder: Path) -> None:
        pretrained.save(network, self.config.base, folder)

    def load(self, folder: Path, hardware: Hardware) -> Callable[[Any, Tensor], Tensor]:
        network = CrossEncoder(folder, hardware)
        return lambda pairs, prior: prior + prior.new_tensor(network.logits(pairs))
