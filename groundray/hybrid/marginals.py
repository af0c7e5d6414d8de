"""RAG's schemes (Lewis et al., 2020; Shuster et al., 2021): which passages, mixed in what way."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from groundray.dialogue import Message, Turn

RagScheme = Literal[
    "token", "sequence", "turn-doc-then-turn", "turn-doc-only", "turn-token", "turn-sequence"
]
Scheme = RagScheme | Literal["fusion"]
APART = ("turn-doc-then-turn", "turn-doc-only")  # the generator reads each turn alone too
BY_SEQUENCE = ("sequence", "turn-sequence")


class Group(NamedTuple):
    """The passages that were retrieved for one view of the conversation."""

    view: int
    passages: list[int]
    log_probs: Tensor


def asking(turn: Turn, text: str) -> Turn:
    return turn.model_copy(update={"messages": [Message(role="user", content=text)]})


def views(turn: Turn, scheme: Scheme, apart: int) -> list[Turn]:
    """The whole conversation. For RAG-Turn, then its earlier part and each of its last turns."""
    said = [text for text in turn.utterances if text.strip()]
    texts = [" ".join(said[:-apart]), *said[-apart:]] if scheme.startswith("turn-") else []
    return [turn, *(asking(turn, text) for text in texts if text)]


def groups(scheme: Scheme, scores: Tensor, count: int) -> list[Group]:
    """From the retriever's logits, [views, passages]."""

    def best(view: int) -> Group:
        top = scores[view].topk(min(count, scores.shape[1]))
        return Group(view, top.indices.tolist(), top.values.log_softmax(0))

    if not scheme.startswith("turn-"):
        return [best(0)]
    each = [best(view) for view in range(1, len(scores))]
    if scheme in APART:
        return each
    union = sorted({passage for group in each for passage in group.passages})
    return [Group(0, union, scores[0, union].log_softmax(0))]


def marginal(scheme: Scheme, priors: Sequence[Tensor], log_probs: Tensor) -> Tensor:
    """A reply's log-probability. `log_probs` is [passages of all groups, tokens]."""
    if scheme == "turn-doc-only":
        parts = zip(priors, log_probs.split([*map(len, priors)]), strict=True)
        return torch.stack([marginal("token", [prior], own) for prior, own in parts]).mean()
    prior = torch.cat(list(priors)) - math.log(len(priors))
    if scheme in BY_SEQUENCE:
        return (prior + log_probs.sum(1)).logsumexp(0)
    return (prior[:, None] + log_probs).logsumexp(0).sum()
