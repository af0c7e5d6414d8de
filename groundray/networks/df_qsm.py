"""Dialogue-flow-aware query-to-session matching (Fu et al., 2020)."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from groundray.networks.interaction import Patterns, attend_to, cosines, importance, perceptron
from groundray.settings import Settings

_FEATURES = 64
_LEVEL_WEIGHTS = {"utterance": 2.0, "local": 1.0, "global": 1.0}


class DfQsmShape(Settings):
    width: int = Field(128, ge=4)
    turns: int = Field(3, ge=1)  # of the query, of the history, and of the reply with its future
    words: int = Field(20, ge=3)
    history: bool = True
    future: bool = True
    flows: tuple[Literal["local", "global"], ...] = ("local", "global")


class _Attentive(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.feed_forward = perceptron(width, width, width)
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, x: Tensor, present: Tensor, other: Tensor, others_present: Tensor) -> Tensor:
        x = self.norms[0](x + attend_to(x, other, others_present))
        normed: Tensor = self.norms[1](x + self.feed_forward(x))
        return normed * present[..., None]


class _Flow(nn.Module):
    """A memory to which each utterance is added, or from which it is taken, by a learnt weight."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = perceptron(2 * width, width // 2, 1)

    def forward(self, start: Tensor, utterances: Tensor, present: Tensor) -> Tensor:
        """[..., turns, words, width], from the utterance nearest to the reply."""
        memory, memories = start, []
        for utterance, words in zip(utterances.unbind(-3), present.unbind(-2), strict=True):
            update = attend_to(memory, utterance, words)
            weight = self.gate(torch.cat([memory, update], -1)).tanh()
            memory = memory + weight * update * words.any(-1)[..., None, None]
            memories.append(memory)
        return torch.stack(memories, -3) * (present[..., :1, :] & present[..., :1])[..., None]


class _Interaction(nn.Module):
    def __init__(self, shape: DfQsmShape) -> None:
        super().__init__()
        self.attentive = _Attentive(shape.width)
        self.patterns = Patterns(3, shape.turns * shape.words, _FEATURES, (32, 16))
        self.score = nn.Linear(_FEATURES, 1)

    def forward(
        self, query: Tensor, side: Tensor, words: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[pairs, turns * words, width] twice, and their embeddings' cosines and importance."""
        in_query, in_side = query.any(-1), side.any(-1)
        aware = cosines(
            self.attentive(query, in_query, side, in_side),
            self.attentive(side, in_side, query, in_query),
        )
        features = self.patterns(
            torch.stack([words, cosines(query, side), aware], -1) * weights[..., None]
        )
        return features, self.score(features)


class DfQsm(nn.Module):
    def __init__(self, vocabulary: int, shape: DfQsmShape) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(vocabulary, shape.width, padding_idx=0)
        self.attentive = _Attentive(shape.width)
        self.flows = nn.ModuleDict({name: _Flow(shape.width) for name in shape.flows})
        self.sides = ["future", "history"] if shape.history else ["future"]
        levels = ["utterance", *self.flows]
        self.interactions = nn.ModuleDict(
            {f"{level}-{side}": _Interaction(shape) for level in levels for side in self.sides}
        )
        self.score = perceptron(len(self.interactions) * _FEATURES, _FEATURES, 1)
        self._votes = [_LEVEL_WEIGHTS[level] for level in levels for _ in self.sides]

    def forward(self, query: Tensor, sessions: Tensor) -> Tensor:
        """[batch, turns, words] and [batch, candidates, sides, turns, words].

        Returns logits [batch, candidates, heads]: the joint one, then each interaction's.
        """
        queries = query[:, None, None].expand_as(sessions[:, :, :1])
        ids = torch.cat([queries, sessions], 2).flatten(0, 1)  # [pairs, 1 + sides, turns, words]
        present, embedded = ids > 0, self.embeddings(ids)
        levels = {"utterance": (spoken := self.attentive(embedded, present, embedded, present))}
        for name, flow in self.flows.items():
            seen = spoken
            if name == "global":
                whole = spoken.flatten(1, 3)
                seen = attend_to(whole, whole, present.flatten(1)).view_as(spoken)
            levels[name] = flow(spoken[:, :, 0], seen, present)
        texts = embedded[:, :1].flatten(2, 3), embedded[:, 1:].flatten(2, 3)
        words, weights = cosines(*texts), importance(*texts)
        results = [
            self.interactions[f"{level}-{side}"](
                states[:, 0].flatten(1, 2),
                states[:, 1 + place].flatten(1, 2),
                words[:, place],
                weights[:, place],
            )
            for level, states in levels.items()
            for place, side in enumerate(self.sides)
        ]
        features, logits = zip(*results, strict=True)
        joint = self.score(torch.cat(features, -1))
        return torch.cat([joint, *logits], -1).float().view(*sessions.shape[:2], -1)

    def loss_weights(self) -> list[float]:
        return [1, *[1 / len(self._votes)] * len(self._votes)]

    def vote_weights(self) -> list[float]:
        return [1, *(vote / sum(self._votes) for vote in self._votes)]
