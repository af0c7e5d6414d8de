"""RAG's and FiD's retrieval stage."""

from collections.abc import Sequence
from functools import cache
from itertools import batched
from pathlib import Path

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Turn
from groundray.hardware import Hardware
from groundray.hybrid.augmented import RETRIEVER, Design
from groundray.hybrid.finders import Finder, Scorer, Search, query_text
from groundray.hybrid.marginals import APART, asking, groups
from groundray.matching.first_stage import passage_context
from groundray.networks.bert import framed
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.weights import Frozen
from groundray.pipeline import generate_all
from groundray.retrieval.index.search import Hit, PassageIndex
from groundray.stages import Generator, Retriever

_TURNS = 8  # in one pass, where tokens are compared with tokens
_SAME_ENCODER = 0.98


class Finding:
    def __init__(self, folder: Path, design: Design, hardware: Hardware) -> None:
        self._design, config, generator = design, design.finder, None
        if config.kind == "generator":
            generator = load_seq2seq(folder).to(hardware.device, hardware.dtype)
        self._scorer = Scorer(Finder(config, folder / RETRIEVER), generator, Frozen(hardware))
        self._framer = design.framer(folder / RETRIEVER, folder)
        self._shares_encoder = cache(self._compare_encoders)

    @torch.inference_mode()
    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        design = self._design
        asked = [design.views(turn) for turn in turns if turn.knowledge]
        searches = [Search.of(design.finder, self._framer, views) for views in asked]
        batches = batched(searches, _TURNS)
        scores = (own.float().cpu() for batch in batches for own in self._scorer(batch))
        return [self._grounding(turn, next(scores) if turn.knowledge else None) for turn in turns]

    def _grounding(self, turn: Turn, scores: Tensor | None) -> Grounding:
        design, personas = self._design, dict.fromkeys(range(len(turn.persona)), 1.0)
        if scores is None:
            return Grounding.of(turn, {}, personas)
        chosen = groups(design.scheme, scores, design.documents or 1)
        shares = torch.zeros(len(chosen), scores.shape[1])
        for row, group in zip(shares, chosen, strict=True):
            row[group.passages] = group.log_probs.exp().clamp(min=1e-30)
        means, used = shares.mean(0), int(shares.any(0).sum())
        order = means.argsort(descending=True, stable=True)[:used].tolist()
        grounding = Grounding.of(turn, {index: means[index].item() for index in order}, personas)
        knowledge = grounding.knowledge + grounding.runners_up
        if design.scheme in APART:
            knowledge = [
                p.model_copy(update={"shares": shares[:, p.index].tolist()}) for p in knowledge
            ]
        return grounding.model_copy(update={"knowledge": knowledge, "runners_up": []})

    @torch.inference_mode()
    def search(self, index: PassageIndex, turn: Turn, count: int) -> list[list[Hit]]:
        kind, views = self._design.finder.kind, self._design.views(turn)
        texts = list(map(query_text, views))
        count = max(self._design.documents, self._design.finder.shortlist // len(views))
        if kind == "bm25":
            return index.search(texts, count, turn.documents, bm25_weight=1)
        if kind in ("colbert", "generator") or not self._shares_encoder(index):
            return index.search(texts, count, turn.documents)
        queries = [self._framer.context(passage_context(view)) for view in views]
        vectors = dict(zip(texts, self._scorer.query_vectors(queries).cpu().numpy(), strict=True))
        return index.search(texts, count, turn.documents, bm25_weight=0, known=vectors)

    def _compare_encoders(self, index: PassageIndex) -> bool:
        """Only then do the tuned queries lie in the space of the index's vectors."""
        passage, theirs = index.first()
        tokens = index.manifest.config.encoder.max_tokens
        [ours] = self._scorer.passage_vectors(
            framed(self._framer.tokens, [passage.content], tokens)
        )
        return len(ours) == len(theirs) and float(ours.cpu().numpy() @ theirs) > _SAME_ENCODER


class Drafter:
    """ReGReT's first round: a turn becomes one that asks with a draft of its reply."""

    def __init__(self, retriever: Retriever, writer: Generator, decoding: DecodingConfig) -> None:
        self._retriever, self._writer = retriever, writer
        lengths = decoding.model_dump(include={"min_length", "max_length"})
        self._greedy = DecodingConfig(strategy="greedy", **lengths)

    def __call__(self, turns: Sequence[Turn]) -> list[Turn]:
        drafts = generate_all(self._writer, turns, self._retriever.ground(turns), self._greedy)
        return [
            asking(t, d.reply.strip() or t.question) for t, d in zip(turns, drafts, strict=True)
        ]


class SecondRound:
    def __init__(self, drafter: Drafter, retriever: Retriever) -> None:
        self._drafter, self._retriever = drafter, retriever

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        return self._retriever.ground(self._drafter(turns))
