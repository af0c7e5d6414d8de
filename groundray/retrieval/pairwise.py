"""The paper's selector: every persona against every passage, then personas against the winner."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import torch
from scipy.special import expit

from groundray.dialogue import Grounding, Turn
from groundray.hardware import Hardware
from groundray.retrieval.cross_encoder import CrossEncoder, PairEncoder, Query

# bf16's rounding could decide between logits closer than this, so fp32 scores them again.
_CLOSE_CALL = 0.3

Request = tuple[int, Query, str]  # the option that a pair speaks for, its query, its passage
Choice = tuple[int, float, bool]  # the best option, its score, whether any text was cut


def persona_queries(turn: Turn) -> list[Query]:
    return [Query(turn, before=persona) for persona in turn.persona]


class BestPair:
    """Finds the option whose pair scores highest, as fp32 would."""

    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._encoder = PairEncoder(base, max_tokens)
        self._fast = CrossEncoder(base, hardware)
        self._rounds = hardware.dtype != torch.float32
        self._load_exact = partial(CrossEncoder, base, Hardware(hardware.device, torch.float32))

    @cached_property
    def _exact(self) -> CrossEncoder:
        return self._load_exact()

    def choose(self, contests: Sequence[Sequence[Request]]) -> list[Choice | None]:
        requests = [request for contest in contests for request in contest]
        pairs, truncated = self._encoder.encode([(query, text) for _, query, text in requests])
        logits = self._fast.logits(pairs)
        positions = iter(range(len(requests)))
        spans = [list(islice(positions, len(contest))) for contest in contests]

        close: list[int] = []
        for span in spans if self._rounds else []:
            floor = max((logits[index] for index in span), default=0.0) - _CLOSE_CALL
            rivals = [index for index in span if logits[index] >= floor]
            if len({requests[index][0] for index in rivals}) > 1:
                close += rivals
        if close:
            exact = self._exact.logits([pairs[index] for index in close])
            for index, logit in zip(close, exact, strict=True):
                logits[index] = logit

        scores = expit(logits)

        def winner(span: list[int]) -> Choice:
            best = max(span, key=logits.__getitem__)
            return requests[best][0], float(scores[best]), any(truncated[i] for i in span)

        return [winner(span) if span else None for span in spans]


def passage_pairs(turn: Turn, queries: list[Query]) -> list[Request]:
    return [
        (index, query, passage.content)
        for query in queries or [Query(turn)]
        for index, passage in enumerate(turn.knowledge)
    ]


def persona_pairs(turn: Turn, queries: list[Query], passage: Choice | None) -> list[Request]:
    text = turn.knowledge[passage[0]].content if passage else ""
    return [(index, query, text) for index, query in enumerate(queries)]


class PairwiseSelector:
    def __init__(self, knowledge: BestPair, persona: BestPair, threshold: float) -> None:
        self._knowledge, self._persona, self._threshold = knowledge, persona, threshold

    def ground(self, turns: Sequence[Turn]) -> list[Grounding]:
        queries = [persona_queries(turn) for turn in turns]
        passages = self._knowledge.choose(list(map(passage_pairs, turns, queries)))
        personas = self._persona.choose(list(map(persona_pairs, turns, queries, passages)))
        return [
            Grounding.of(
                turn,
                {passage[0]: passage[1]} if passage else {},
                {persona[0]: persona[1]} if persona else {},
                self._threshold,
                truncated=bool(passage and passage[2]),
            )
            for turn, passage, persona in zip(turns, passages, personas, strict=True)
        ]
