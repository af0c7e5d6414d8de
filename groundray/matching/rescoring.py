"""Networks that read a context with one reply at a time, and correct the first stage's score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from groundray.config import BaseConfig, NetworkConfig
from groundray.data.sessions import Rivals, Session, sessions
from groundray.dialogue import Turn
from groundray.hardware import Hardware, detect
from groundray.matching.context import Context
from groundray.matching.encoder import Encoder
from groundray.networks.dual import SCALE, Codes, match
from groundray.stages import Example

_USUAL_COSINE = 0.25

Featurizer = Callable[[Context, Sequence[Session]], Any]


class RescorerConfig(NetworkConfig):
    negatives: int = Field(ge=1)
    first_stage_weight: float = Field(0.5, ge=0)


@dataclass(frozen=True)
class Rescoring(ABC):
    """A network's objective, and the way to load what it exports."""

    config: RescorerConfig
    first_stage: BaseConfig
    seed: int

    reads_sessions: ClassVar[bool] = False

    @abstractmethod
    def featurizer(self, source: str | Path) -> Featurizer: ...

    @abstractmethod
    def build(self) -> nn.Module: ...

    @abstractmethod
    def forward(self, network: Any, features: Sequence[Any]) -> Tensor: ...

    @abstractmethod
    def criterion(self, network: Any, logits: Tensor) -> Tensor:
        """Summed over the contexts. The first reply of each is the true one."""

    @abstractmethod
    def export(self, network: Any, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path, hardware: Hardware) -> Callable[[Any, Tensor], Tensor]:
        """From one context's features and its replies' priors, to one logit for each reply."""

    def length(self, features: Any) -> int:
        return 1

    def prior(self, first: Tensor) -> Tensor:
        return self.config.first_stage_weight * (first - SCALE * _USUAL_COSINE)

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        if not (found := list(sessions(turns))):
            return []
        dialogues, own = [number for number, *_ in found], [session for *_, session in found]
        contexts = [Context.labelled(turn) for _, turn, _ in found]
        replies, first = [session.reply for session in own], self.first_stage
        encoder = Encoder(first.base, Codes(), first.max_tokens, detect("cpu", exact=False))
        context_vectors, vectors = encoder.contexts(contexts), encoder.candidates(replies)
        if self.reads_sessions:
            own = _borrowed(own, vectors, torch.tensor(dialogues))
        rivals, features = Rivals(replies, dialogues, self.seed), self.featurizer(self.config.base)
        examples, count = [], self.config.negatives
        for position, context in enumerate(contexts):
            if wrong := rivals.draw(position, count):
                drawn = [position, *(wrong * count)[:count]]
                prior = self.prior(match(context_vectors[position, None], vectors[drawn])[0])
                inputs = features(context, [own[i] for i in drawn])
                examples.append(Example((inputs, prior.tolist()), self.length(inputs), 1))
        return examples

    def loss(self, network: Any, inputs: Sequence[tuple[Any, list[float]]]) -> Tensor:
        logits = self.forward(network, [features for features, _ in inputs])
        priors = torch.tensor([prior for _, prior in inputs], device=logits.device)
        return self.criterion(network, logits + priors[..., None])


def _borrowed(own: list[Session], vectors: Tensor, dialogues: Tensor) -> list[Session]:
    """A reply's own history is the query, so it gets that of the likest one in another dialogue."""
    likeness = (vectors @ vectors.T).masked_fill(dialogues[:, None] == dialogues, -torch.inf)
    best = likeness.max(1)
    return [
        own[other]._replace(reply=session.reply) if value > -torch.inf else Session(session.reply)
        for session, value, other in zip(own, *(x.tolist() for x in best), strict=True)
    ]


class TrainedRescorer:
    def __init__(self, design: Rescoring, folder: Path, hardware: Hardware) -> None:
        self.reads_sessions, self._prior = design.reads_sessions, design.prior
        self._features, self._network = design.featurizer(folder), design.load(folder, hardware)
        self._device = hardware.device

    def score(self, context: Context, sessions: Sequence[Session], first: Tensor) -> Tensor:
        prior = self._prior(first).to(self._device)
        return self._network(self._features(context, sessions), prior).cpu()
