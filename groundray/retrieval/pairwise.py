"""The paper's selector: every persona against every passage, then personas against the winner."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from scipy.special import expit

from groundray.dialogue import Grounding, Turn
from groundray.english.words import stems
from groundray.hardware import Hardware
from groundray.retrieval.cross_encoder import CrossEncoder, PairEncoder, Query

# Rounding could decide between logits closer than this, so fp32 scores them again.
_CLOSE_CALL = 0.3
# Of 200 training turns, none had its passage further behind after each passage's likeliest pair.
_WITHIN_REACH = 3.0

Choice = tuple[int, float, bool]  # the best option, its score, whether any text was cut


class Request(NamedTuple):
    option: int  # that the pair speaks for
    query: Query
    passage: str


def persona_queries(turn: Turn) -> list[Query]:
    return [Query(turn, before=persona) for persona in turn.persona]


class BestPair:
    """Finds the option whose pair scores highest.

    Unless it is exact, each option first plays one pair, and only those near the lead play on.
    """

    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._encoder = PairEncoder(base, max_tokens)
        self._fast = CrossEncoder(base, hardware, self._encoder.rehearsal())
        self._reach = math.inf if hardware.exact else _WITHIN_REACH
        self._rounds = hardware.dtype != torch.float32 or hardware.has_int8
        self._load_exact = partial(CrossEncoder, base, Hardware(hardware.device, torch.float32))

    @cached_property
    def _exact(self) -> CrossEncoder:
        return self._load_exact()

    def choose(self, contests: Sequence[Sequence[Request]]) -> list[Choice | None]:
        requests = [request for contest in contests for request in contest]
        pairs, truncated = self._encoder.encode([(one.query, one.passage) for one in requests])
        positions = iter(range(len(requests)))
        spans = [list(islice(positions, len(contest))) for contest in contests]
        logits = [-math.inf] * len(requests)

        def score(network: CrossEncoder, chosen: list[int]) -> None:
            for index, logit in zip(
                chosen, network.logits([pairs[i] for i in chosen]), strict=True
            ):
                logits[index] = logit

        def leading(span: list[int], margin: float) -> list[int]:
            floor = max((logits[index] for index in span), default=0.0) - margin
            return [index for index in span if logits[index] >= floor]

        def options(chosen: Iterable[int]) -> set[int]:
            return {requests[index].option for index in chosen}

        def unplayed(span: list[int]) -> list[int]:
            near = options(leading(span, self._reach))
            return [i for i in span if logits[i] == -math.inf and requests[i].option in near]

        def winner(span: list[int]) -> Choice:
            best = max(span, key=logits.__getitem__)
            cut = any(truncated[index] for index in span)
            return requests[best].option, float(expit(logits[best])), cut

        score(self._fast, [index for span in spans for index in _likeliest(requests, span)])
        score(self._fast, [index for span in spans for index in unplayed(span)])
        rivals = (leading(span, _CLOSE_CALL) for span in spans if self._rounds)
        if close := [index for own in rivals if len(options(own)) > 1 for index in own]:
            score(self._exact, close)
        return [winner(span) if span else None for span in spans]


def _likeliest(requests: Sequence[Request], span: list[int]) -> Iterable[int]:
    """For each option, the pair whose persona shares most words with its passage."""

    def shared(index: int) -> int:
        return len(stems(requests[index].query.before) & stems(requests[index].passage))

    return {requests[index].option: index for index in sorted(span, key=shared)}.values()


def passage_pairs(turn: Turn, queries: list[Query]) -> list[Request]:
    return [
        Request(index, query, passage.content)
        for query in queries or [Query(turn)]
        for index, passage in enumerate(turn.knowledge)
    ]


def persona_pairs(turn: Turn, queries: list[Query], passage: Choice | None) -> list[Request]:
    text = turn.knowledge[passage[0]].content if passage else ""
    return [Request(index, query, text) for index, query in enumerate(queries)]


class PairwiseSelector:
    def __init__(self, knowledge: BestPair, persona: BestPair, threshold: float) -> None:
        self._knowledge, self._persona, self._threshold = knowledge, persona, threshold

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        queries = [persona_queries(turn) for turn in turns]
        passages = self._knowledge.choose(list(map(passage_pairs, turns, queries)))
        personas = self._persona.choose(list(map(persona_pairs, turns, queries, passages)))
        return groundings(turns, passages, personas, self._threshold)


def groundings(
    turns: Sequence[Turn],
    passages: Sequence[Choice | None],
    personas: Sequence[Choice | None],
    threshold: float,
) -> list[Grounding]:
    return [
        Grounding.of(
            turn,
            {passage[0]: passage[1]} if passage else {},
            {persona[0]: persona[1]} if persona else {},
            threshold,
            truncated=bool(passage and passage[2]),
        )
        for turn, passage, persona in zip(turns, passages, personas, strict=True)
    ]
