"""Training RAG and FiD: the generator's loss is all that the query encoder learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import Prompt, Prompter, with_all_personas
from groundray.dialogue import Grounding, Turn
from groundray.hybrid.finders import Finder, FinderConfig, Scorer, Search, bm25_scores
from groundray.hybrid.marginals import APART, Group, Scheme, groups, marginal, views
from groundray.matching.context import Framer
from groundray.networks.bert import Pair
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.seq2seq import token_log_probs
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Live
from groundray.stages import Example

RETRIEVER = "retriever"  # its folder, within the generator's
_IDLE = Search([Pair([0], 1)], [Pair([0], 1)], [[0.0]])


@dataclass(frozen=True)
class Design:
    scheme: Scheme
    documents: int
    turns_apart: int
    finder: FinderConfig

    def views(self, turn: Turn) -> list[Turn]:
        return views(turn, self.scheme, self.turns_apart)

    def framer(self, retriever: str | Path, generator: str | Path) -> Framer:
        base = generator if self.finder.kind in ("generator", "bm25") else retriever
        return Framer(base, self.finder.max_tokens)


class _Inputs(NamedTuple):
    search: Search | None
    sources: list[list[list[int]]]  # by view and passage
    target: list[int]


class Pairing(nn.Module):
    def __init__(self, generator: Any, finder: Finder) -> None:
        super().__init__()
        self.generator, self.finder = generator, finder


@dataclass(frozen=True)
class AugmentedObjective:
    writing: ReplyObjective
    design: Design
    # For each turn, the turns that it is retrieved as, with their passages.
    searched: Callable[[Sequence[Turn]], list[list[Turn]]]
    start: Callable[[], Path] | None = None  # a trained pair to go on from

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        config, turns = self.writing.config, [turn for turn in turns if turn.reply]
        tokens, framer = (
            Tokens(config.base),
            self.design.framer(self.design.finder.base, config.base),
        )
        prompter = Prompter(tokens, self.writing.layout, config.max_tokens, lenient=True)
        examples = []
        for turn, queries in zip(turns, self.searched(turns), strict=True):
            target = self.writing.target(tokens, turn.reply or "")
            for query in map(self._shortlisted, queries):
                search, sources = self._read(turn, query, framer, prompter)
                length = max(map(len, sources[0]))
                examples.append(Example(_Inputs(search, sources, target), length, len(target)))
        return examples

    def _shortlisted(self, turn: Turn) -> Turn:
        if len(turn.knowledge) <= (most := self.design.finder.shortlist):
            return turn
        best = (-bm25_scores([turn])[0]).argsort(kind="stable")[:most]
        return turn.model_copy(update={"knowledge": [turn.knowledge[i] for i in best]})

    def _read(
        self, turn: Turn, query: Turn, framer: Framer, prompter: Prompter
    ) -> tuple[Search | None, list[list[list[int]]]]:
        design, personas = self.design, with_all_personas(turn).persona_indices
        if not (design.documents and query.knowledge):
            return None, [[prompter(turn, Grounding.given(turn, None, personas)).ids]]
        each = [Grounding.given(query, index, personas) for index in range(len(query.knowledge))]
        read = design.views(turn) if design.scheme in APART else [turn]
        sources = [[prompter(view, one).ids for one in each] for view in read]
        return Search.of(design.finder, framer, design.views(query)), sources

    def build(self) -> nn.Module:
        finder, tuned = self.design.finder, self.design.scheme != "fusion"
        if self.start:
            return Pairing(load_seq2seq(self.start()), Finder(finder, self.start() / RETRIEVER))
        return Pairing(self.writing.build(), Finder(finder, finder.base, tuned))

    def loss(self, network: Any, inputs: Sequence[_Inputs]) -> Tensor:
        design, searches = self.design, [one.search for one in inputs if one.search]
        scorer = Scorer(network.finder, network.generator, Live(network.training))
        # Half of PolyFAISS's updates go to the single vector that searches the index.
        plain = torch.is_grad_enabled() and bool(torch.rand(()) < 0.5)
        # Workers must all exchange the retriever's gradients, even one whose turns have no passage.
        scores = scorer(searches or [_IDLE], plain) if design.documents else []
        own, alone = iter(scores), [Group(0, [0], torch.zeros(1))]
        chosen = [
            groups(design.scheme, next(own), design.documents) if one.search else alone
            for one in inputs
        ]
        return self._reply_loss(network, inputs, chosen) + 0 * sum(one.sum() for one in scores[:1])

    def _reply_loss(
        self, network: Any, inputs: Sequence[_Inputs], chosen: list[list[Group]]
    ) -> Tensor:
        scheme = self.design.scheme
        sources = [
            [one.sources[group.view][passage] for group in own for passage in group.passages]
            for one, own in zip(inputs, chosen, strict=True)
        ]
        if scheme == "fusion":
            fused = [Prompt.joined([*map(Prompt, own)]) for own in sources]
            ids, parts = [one.ids for one in fused], [one.parts for one in fused]
            return -token_log_probs(network.generator, ids, [i.target for i in inputs], parts).sum()
        targets = [one.target for one, own in zip(inputs, sources, strict=True) for _ in own]
        log_probs = token_log_probs(network.generator, [s for own in sources for s in own], targets)
        sizes = [len(own) * len(one.target) for one, own in zip(inputs, sources, strict=True)]
        marginals = [
            marginal(scheme, [g.log_probs.to(x.device) for g in own], x.view(-1, len(one.target)))
            for one, own, x in zip(inputs, chosen, log_probs.split(sizes), strict=True)
        ]
        return -torch.stack(marginals).sum()

    def export(self, network: Any, folder: Path) -> None:
        self.writing.export(network.generator, folder)
        network.finder.save(folder / RETRIEVER)
