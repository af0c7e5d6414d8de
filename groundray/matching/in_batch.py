"""Training a bi- or poly-encoder: each answer is a negative for all the others in the batch."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, distributed, nn
from torch.distributed.nn.functional import all_reduce
from torch.nn import functional

from groundray.config import NetworkConfig
from groundray.dialogue import Turn
from groundray.matching.context import Context, Framer
from groundray.matching.first_stage import passage_context
from groundray.networks.bert import Pair
from groundray.networks.dual import Codes, DualEncoder, Towers, match
from groundray.networks.weights import Live
from groundray.stages import Example

Target = Literal["reply", "knowledge"]


class _Inputs(NamedTuple):
    context: Pair
    answer: Pair
    key: bytes  # equal answers are one candidate


def answer(turn: Turn, target: Target) -> str | None:
    if target == "reply":
        return turn.reply
    return None if turn.knowledge_index is None else turn.knowledge[turn.knowledge_index].content


@dataclass(frozen=True)
class InBatchObjective:
    config: NetworkConfig
    codes: Codes
    target: Target = "reply"

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        framer, examples = Framer(self.config.base, self.config.max_tokens), []
        context_of = Context.labelled if self.target == "reply" else passage_context
        for turn in turns:
            if text := answer(turn, self.target):
                context, [framed] = framer.context(context_of(turn)), framer.replies([text])
                key = hashlib.blake2b(text.encode(), digest_size=8).digest()
                examples.append(Example(_Inputs(context, framed, key), len(context.ids), 1))
        return examples

    def build(self) -> nn.Module:
        return DualEncoder.load(self.config.base, self.codes)

    def loss(self, network: Any, inputs: Sequence[_Inputs]) -> Tensor:
        towers = Towers(network, Live(network.training))
        contexts = towers.contexts([one.context for one in inputs])
        answers = towers.candidates([one.answer for one in inputs])
        answers, keys = _of_all_workers(answers, [one.key for one in inputs])
        distinct = list(dict.fromkeys(keys))
        logits = match(contexts, answers[[keys.index(key) for key in distinct]])
        labels = torch.tensor([distinct.index(one.key) for one in inputs], device=logits.device)
        return functional.cross_entropy(logits, labels, reduction="sum")

    def export(self, network: Any, folder: Path) -> None:
        network.save(self.config.base, folder)


def _of_all_workers(vectors: Tensor, keys: list[bytes]) -> tuple[Tensor, list[bytes]]:
    """Gradients flow back to the worker that made each vector, so their number changes nothing."""
    if not distributed.is_initialized() or distributed.get_world_size() == 1:
        return vectors, keys
    shares: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(shares, keys)
    rank = distributed.get_rank()
    before, after = sum(map(len, shares[:rank])), sum(map(len, shares[rank + 1 :]))
    # A sum of zero-padded shares, since workers may hold different numbers of examples.
    gathered: Tensor = all_reduce(functional.pad(vectors, (0, 0, before, after)))
    return gathered, [key for share in shares for key in share]
