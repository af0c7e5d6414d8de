"""Unlikelihood training: pushing down the tokens with which a model repeats itself."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from groundray.decoding.objective import ReplyObjective
from groundray.dialogue import Turn
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.seq2seq import token_log_probs
from groundray.networks.tokens import Tokens
from groundray.stages import Example

_SIZE = 3
Gram = tuple[int, ...]


def _grams(ids: Sequence[int]) -> list[Gram]:
    return [tuple(ids[i : i + _SIZE]) for i in range(len(ids) - _SIZE + 1)]


def overused(written: Sequence[Sequence[int]], human: Sequence[Sequence[int]]) -> set[Gram]:
    """The n-grams that the model wrote several times, and over twice as often as people did."""
    ours, theirs = (Counter(chain(*map(_grams, texts))) for texts in (written, human))
    return {gram for gram, count in ours.items() if count > 2 * (theirs[gram] + 1)}


def negatives(ids: Sequence[int], said: Sequence[Sequence[int]], common: set[Gram]) -> list[bool]:
    """Whether each token is part of an n-gram that is common, was said, or has come before."""
    seen, marks = set(chain(*map(_grams, said))), [False] * len(ids)
    for start, gram in enumerate(_grams(ids)):
        if gram in seen or gram in common:
            marks[start : start + _SIZE] = [True] * _SIZE
        seen.add(gram)
    return marks


@dataclass(frozen=True)
class UnlikelihoodObjective:
    """Goes on from the model that `likelihood` left in `start`. `write` gives its replies."""

    likelihood: ReplyObjective
    start: Callable[[], Path]
    write: Callable[[Sequence[list[int]]], list[Sequence[int]]]
    weight: float

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        turns, tokens = [t for t in turns if t.reply], Tokens(self.likelihood.config.base)
        taught = self.likelihood.examples(turns)
        written = self.write([one.inputs[0] for one in taught])
        common, examples = overused(written, [one.inputs[1] for one in taught]), []
        for turn, example, ids in zip(turns, taught, written, strict=True):
            said = tokens.encode([f" {text}" for text in turn.utterances])
            marks = [False] * len(tokens.before) + negatives(ids, said, common)
            # Nothing after the last marked token adds to the loss.
            end = max((place for place, mark in enumerate(marks) if mark), default=0) + 1
            inputs = (*example.inputs, [*tokens.before, *ids][:end], marks[:end])
            examples.append(Example(inputs, example.length, example.count))
        return examples

    def build(self) -> nn.Module:
        network: nn.Module = load_seq2seq(self.start())
        return network

    def loss(self, network: Any, inputs: Sequence[Any]) -> Tensor:
        sources, targets, written, marks = zip(*inputs, strict=True)
        log_probs = token_log_probs(network, sources * 2, targets + written)
        true, own = log_probs.tensor_split([sum(map(len, targets))])
        unlikely = (-own.expm1()).clamp(min=1e-5).log()
        return -true.sum() - self.weight * (unlikely * own.new_tensor([*chain(*marks)])).sum()

    def export(self, network: Any, folder: Path) -> None:
        self.likelihood.export(network, folder)
