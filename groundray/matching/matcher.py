"""Scoring replies for turns: the encoder's pass over all, then a rescorer's over the best few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.data.sessions import Session
from groundray.dialogue import Candidate, Turn
from groundray.matching.context import Context
from groundray.matching.encoder import Encoder
from groundray.matching.pool import Pool
from groundray.networks.dual import match

_UNFIT = 1000.0  # more than any two scores differ by: such a reply is given only if all are unfit


class Request(NamedTuple):
    turn: Turn
    context: Context
    settings: Sequence[DecodingConfig]


class Matches(NamedTuple):
    shortlists: list[list[Candidate]]  # one for each of the request's settings
    ranking: list[int] | None  # of the turn's own candidates
    truncated: bool


class Matching(Protocol):
    def match(self, requests: Sequence[Request]) -> list[Matches]: ...


class Rescorer(Protocol):
    reads_sessions: bool

    def score(self, context: Context, sessions: Sequence[Session], first: Tensor) -> Tensor:
        """Logits, given those of the first stage."""


@dataclass(frozen=True)
class Matcher:
    encoder: Encoder
    pool: Pool
    rescorer: Rescorer | None = None

    @torch.inference_mode()
    def match(self, requests: Sequence[Request]) -> list[Matches]:
        contexts = self.encoder.contexts([request.context for request in requests])
        given = self.encoder.each([request.turn.candidates for request in requests])
        return list(map(self._match, requests, contexts, given))

    def _match(self, request: Request, context: Tensor, given: Tensor) -> Matches:
        texts, ranking = request.turn.candidates, None
        if texts:
            lends = self.rescorer and self.rescorer.reads_sessions
            sessions = self.pool.lend_sessions(texts, given) if lends else [*map(Session, texts)]
            first = match(context[None], given)[0].cpu()
            shortlists = [list(range(len(texts)))] * len(request.settings)
        else:
            sessions, first = self.pool.sessions, match(context[None], self.pool.vectors)[0].cpu()
            shortlists = [self._shortlist(request.turn, first, one) for one in request.settings]
        wanted = sorted({position for shortlist in shortlists for position in shortlist})
        scores = first[wanted]
        if self.rescorer:
            scores = self.rescorer.score(request.context, [sessions[i] for i in wanted], scores)
        if texts:
            ranking = scores.argsort(descending=True, stable=True).tolist()
        found = {
            position: Candidate(text=sessions[position].reply, score=score)
            for position, score in zip(wanted, scores.tolist(), strict=True)
        }
        candidates = [[found[position] for position in shortlist] for shortlist in shortlists]
        return Matches(candidates, ranking, self.encoder.framer.is_cut(request.context))

    def _shortlist(self, turn: Turn, scores: Tensor, settings: DecodingConfig) -> list[int]:
        words, positions = self.pool.words, self.pool.positions
        unfit = (words < settings.min_length) | (words > settings.max_length)
        unfit[[positions[text] for text in _spent(turn) if text in positions]] = True
        best = (scores - _UNFIT * unfit).topk(min(settings.beam_size, len(scores))).indices
        shortlist: list[int] = best[~unfit[best]].tolist() or best.tolist()
        return shortlist


def _spent(turn: Turn) -> Iterator[str]:
    """A context is most like its own words. An answer is repeated only if its question is."""
    for before, text in pairwise(["", *turn.utterances]):
        if before.casefold() != turn.question.casefold():
            yield text
