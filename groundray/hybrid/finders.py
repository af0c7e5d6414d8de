"""RAG's retrievers. Each gives logits for a turn's passages, whose own encoder is never tuned."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from groundray.config import BaseConfig
from groundray.dialogue import Turn
from groundray.matching.context import Framer
from groundray.matching.first_stage import passage_context
from groundray.networks.batching import run_batched
from groundray.networks.bert import Pair, framed
from groundray.networks.dual import SCALE, Codes, DualEncoder, Towers, match
from groundray.networks.packing import Packing
from groundray.networks.seq2seq import encoder_states
from groundray.networks.weights import Weights
from groundray.retrieval.index.lexical import Lexical

Kind = Literal["dense", "bm25", "dpr-poly", "joint-dpr-poly", "polyfaiss", "colbert", "generator"]
_States = Callable[[Sequence[Pair]], tuple[Tensor, Packing]]
_BATCH_TOKENS = 2048


class FinderConfig(BaseConfig):
    base: str = "sentence-transformers/all-MiniLM-L6-v2"
    max_tokens: int = Field(128, ge=32)
    kind: Kind = "dense"
    codes: int = Field(16, ge=1)
    poly_weight: float = Field(0.5, ge=0, le=1)
    shortlist: int = Field(25, ge=1)


class Search(NamedTuple):
    queries: list[Pair]
    passages: list[Pair]
    bm25: list[list[float]] | None = None  # [queries, passages]

    @classmethod
    def of(cls, config: FinderConfig, framer: Framer, views: Sequence[Turn]) -> Self:
        texts = [passage.content for passage in views[0].knowledge]
        if config.kind == "bm25":
            return cls([], [], bm25_scores(views).tolist())
        queries = [framer.context(passage_context(view)) for view in views]
        return cls(queries, framed(framer.tokens, texts, config.max_tokens))


def query_text(view: Turn) -> str:
    return " ".join([*view.utterances[:-4:-1], *view.persona])


def bm25_scores(views: Sequence[Turn]) -> np.ndarray:
    lexical = Lexical(passage.content for passage in views[0].knowledge)
    return np.stack([lexical.scores(query_text(view)) for view in views])


class Finder(nn.Module):
    """BM25 and the generator's own encoder need no weights here."""

    def __init__(self, config: FinderConfig, base: str | Path, tuned: bool = True) -> None:
        super().__init__()
        self.config, self.encoders = config, nn.ModuleList()
        poly = Codes("learnt", config.codes)
        codes = {"dense": [Codes()], "colbert": [Codes()], "dpr-poly": [Codes(), poly]}
        codes |= {"joint-dpr-poly": [poly], "polyfaiss": [poly]}
        for place, own in enumerate(codes.get(config.kind, [])):
            second = Path(base, "poly")
            encoder = DualEncoder.load(second if place and second.is_dir() else base, own)
            encoder.candidate.requires_grad_(False)
            self.encoders.append(encoder if tuned else encoder.requires_grad_(False))

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        encoders: list[Any] = list(self.encoders)
        for encoder, place in zip(encoders, (folder, folder / "poly"), strict=False):
            encoder.save(self.config.base, place)


class Scorer:
    def __init__(self, finder: Finder, generator: Any, weights: Weights) -> None:
        self._config, self._generator = finder.config, generator
        encoders: list[Any] = list(finder.encoders)
        self._towers = [Towers(encoder, weights) for encoder in encoders]

    def __call__(self, searches: Sequence[Search], plain: bool = False) -> list[Tensor]:
        """For each, [queries, passages]. `plain` leaves out PolyFAISS's second stage."""
        kind = self._config.kind
        if kind == "bm25":
            return [torch.tensor(search.bm25) for search in searches]
        if kind == "colbert":
            return _late_interaction(self._towers[0].context.states, self._passage_states, searches)
        if kind == "generator":
            return _late_interaction(self._shared_states, self._shared_states, searches)
        queries = [query for search in searches for query in search.queries]
        counts = [len(search.queries) for search in searches]
        passages = self._passages(self._towers[0], searches)
        if kind == "polyfaiss":
            own = zip(self._towers[0].contexts(queries).split(counts), passages, strict=True)
            return [self._two_stages(codes, vectors, plain) for codes, vectors in own]
        vectors = self.query_vectors(queries)[:, None].split(counts)
        dense = list(map(match, vectors, passages))
        if kind == "dense":
            return dense
        passages = self._passages(self._towers[1], searches) if kind == "dpr-poly" else passages
        poly = map(match, self._towers[-1].contexts(queries).split(counts), passages)
        return [a.lerp(b, self._config.poly_weight) for a, b in zip(dense, poly, strict=True)]

    def query_vectors(self, queries: Sequence[Pair]) -> Tensor:
        """With which an index is searched."""
        if self._config.kind == "polyfaiss":
            return _reduced(self._towers[0].contexts(queries))
        return self._towers[0].context.mean_direction(queries)

    def passage_vectors(self, passages: Sequence[Pair]) -> Tensor:
        return self._towers[0].candidates(passages)

    @torch.no_grad()
    def _passages(self, towers: Towers, searches: Sequence[Search]) -> Sequence[Tensor]:
        every = [passage for search in searches for passage in search.passages]
        # One pass while training, since ZeRO-3 needs every worker to make the same calls.
        tokens = _BATCH_TOKENS if torch.is_inference_mode_enabled() else 2**31
        vectors = run_batched(towers.candidates, every, tokens)
        return list(vectors.split([len(search.passages) for search in searches]))

    def _two_stages(self, codes: Tensor, vectors: Tensor, plain: bool) -> Tensor:
        first = match(_reduced(codes)[:, None], vectors)
        if plain:
            return first
        least = first.topk(min(self._config.shortlist, len(vectors))).values[:, -1:]
        return match(codes, vectors) - 2 * SCALE * (first < least)

    def _passage_states(self, pairs: Sequence[Pair]) -> tuple[Tensor, Packing]:
        return self._towers[0].candidate.states(pairs)

    def _shared_states(self, pairs: Sequence[Pair]) -> tuple[Tensor, Packing]:
        return encoder_states(self._generator, [pair.ids for pair in pairs])


def _reduced(codes: Tensor) -> Tensor:
    return functional.normalize(codes.mean(1))


def _late_interaction(asked: _States, read: _States, searches: Sequence[Search]) -> list[Tensor]:
    """ColBERT's MaxSim: each token of a query finds the most alike one in the passage."""
    x, queries = asked([query for search in searches for query in search.queries])
    with torch.no_grad():
        y, passages = read([passage for search in searches for passage in search.passages])
    counts = [len(search.queries) for search in searches]
    shares = (queries.present / queries.present.sum(1, keepdim=True)).split(counts)
    own = queries.spread(functional.normalize(x.float())).split(counts)
    # Padding repeats a real token, so it changes no maximum.
    theirs = passages.spread(functional.normalize(y.float()))
    parts = zip(own, theirs.split([len(s.passages) for s in searches]), shares, strict=True)
    return [
        SCALE * (torch.einsum("qiw,pjw->qpij", a, b).amax(3) * share[:, None]).sum(2)
        for a, b, share in parts
    ]
