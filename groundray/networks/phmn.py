"""The personalised hybrid matching network (Li et al., 2021)."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from groundray.networks.interaction import Patterns, attend_to, cosines, importance, perceptron
from groundray.settings import Settings

_HEADS = 8
_FILTERS = 16, 16
_GRAMS = {"word": [0], "phrase": [0, 1, 2], "dependency": [0]}  # whose weights a channel takes


class PhmnShape(Settings):
    width: int = Field(128, ge=_HEADS, multiple_of=_HEADS)
    turns: int = Field(4, ge=1)
    words: int = Field(24, ge=3)
    history: int = Field(12, ge=1)  # utterances of the speaker's
    channels: tuple[Literal["word", "phrase", "dependency"], ...] = Field(
        ("word", "phrase", "dependency"), min_length=1
    )
    attention: bool = True
    wording: bool = True
    gate: bool = True
    auxiliary: bool = True


class _Phrases(nn.Module):
    """A filter for each size of window around each word."""

    def __init__(self, width: int, filters: int, sizes: int) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Linear(n * width, filters) for n in range(1, sizes + 1))

    def forward(self, x: Tensor, present: Tensor) -> list[Tensor]:
        phrases = []
        for size, linear in enumerate(self.filters, 1):
            padded = functional.pad(x, (0, 0, (size - 1) // 2, size // 2))
            windows = torch.cat([padded[..., i : i + x.shape[-2], :] for i in range(size)], -1)
            phrases.append(linear(windows).relu() * present[..., None])
        return phrases


class _Dependencies(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inward, self.outward = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, present: Tensor) -> list[Tensor]:
        query, key, value = self.inward(x).unflatten(-1, (3, _HEADS, -1)).movedim(-4, -2).unbind(-4)
        mixed = attend_to(query, key, present[..., None, :], value).movedim(-3, -2).flatten(-2)
        return [self.norm(x + self.outward(mixed)) * present[..., None]]


class _Wording(nn.Module):
    """How a reply's phrasing matches that of the speaker's other utterances."""

    def __init__(self, shape: PhmnShape) -> None:
        super().__init__()
        self.phrases = _Phrases(shape.width, shape.width // 4, 4)
        self.patterns = Patterns(1, shape.words, shape.width, _FILTERS)
        self.attention = perceptron(shape.width, shape.width, 1)

    def forward(self, replies: Tensor, history: Tensor) -> Tensor:
        ours, theirs = (torch.cat(self.phrases(x, x.any(-1)), -1) for x in (replies, history))
        weights = importance(replies[:, :, None], history[:, None])
        vectors = self.patterns((weights * cosines(ours[:, :, None], theirs[:, None]))[..., None])
        said = history.flatten(-2).any(-1)[:, None, :, None]
        shares = self.attention(vectors).masked_fill(~said, -1e4).softmax(2)
        summed: Tensor = (shares * vectors * said).sum(2)
        return summed


class Phmn(nn.Module):
    def __init__(self, vocabulary: int, shape: PhmnShape) -> None:
        super().__init__()
        width, self.shape = shape.width, shape
        self.embeddings = nn.Embedding(vocabulary, width, padding_idx=0)
        views = {"phrase": _Phrases(width, width, 3), "dependency": _Dependencies(width)}
        self.views = nn.ModuleDict({name: views[name] for name in views if name in shape.channels})
        self._grams = [gram for name in shape.channels for gram in _GRAMS[name]]
        self.patterns = Patterns(len(self._grams), shape.words, width, _FILTERS)
        self.memory = nn.GRUCell(width, width)
        self.wording = _Wording(shape) if shape.wording else None
        self.gate = nn.Linear(2 * width, width) if shape.wording and shape.gate else None
        heads = 3 if shape.wording and shape.auxiliary else 1
        self.heads = nn.ModuleList(nn.Linear(width, 1) for _ in range(heads))

    def forward(self, context: Tensor, history: Tensor, replies: Tensor, weights: Tensor) -> Tensor:
        """Ids [batch, utterances, words], and the replies' personal weights, with 3 to a word.

        Returns logits [batch, candidates, heads]: the fused one, the context's, the history's.
        """
        pairs = zip(self._hybrid(replies), self._hybrid(context), strict=True)
        matrices = torch.stack([cosines(r[:, :, None], u[:, None]) for r, u in pairs], -1)
        words = self.embeddings(replies)
        matrices = (
            matrices * importance(words[:, :, None], self.embeddings(context)[:, None])[..., None]
        )
        if self.shape.attention:
            matrices = matrices * weights[:, :, None, :, None, self._grams].to(matrices.dtype)
        vectors = self.patterns(matrices).flatten(0, 1)  # [pairs, turns, width]
        said = context.any(-1).repeat_interleave(replies.shape[1], 0)
        state = torch.zeros_like(vectors[:, 0])
        for turn in reversed(range(context.shape[1])):  # the oldest is last
            state = self.memory(vectors[:, turn], state).where(said[:, turn, None], state)
        degrees = [state := state.unflatten(0, replies.shape[:2])]
        if self.wording:
            manner = self.wording(words, self.embeddings(history))
            share = self.gate(torch.cat([state, manner], -1)).sigmoid() if self.gate else 0.5
            degrees = [share * state + (1 - share) * manner, state, manner]
        return torch.cat(
            [head(x) for head, x in zip(self.heads, degrees, strict=False)], -1
        ).float()

    def _hybrid(self, ids: Tensor) -> list[Tensor]:
        x = self.embeddings(ids)
        return [
            channel
            for name in self.shape.channels
            for channel in ([x] if name == "word" else self.views[name](x, ids > 0))
        ]

    def loss_weights(self) -> list[float]:
        return [1] * len(self.heads)

    def vote_weights(self) -> list[float]:
        return [1.0, 0.0, 0.0][: len(self.heads)]
