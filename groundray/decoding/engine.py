"""The one search loop. A batch call drains it; the server feeds it as requests arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import torch
from torch import Tensor

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter, Move
from groundray.decoding.beam import advance_beams
from groundray.decoding.hypotheses import Hypothesis, Search, banned_tokens
from groundray.decoding.sampling import advance_samples


@dataclass
class _Cohort:
    """Turns that started in the same step with the same settings."""

    state: Any
    searches: list[Search]
    width: int = 1  # rows that each search had in the previous step

    def move(self, first_token: int) -> Move:
        """Let finished turns leave, and describe the next step of the others."""
        staying = list(enumerate(self.searches))
        for slot in reversed(range(len(staying))):
            if self.searches[slot].done:  # the last turn takes its slot, so that no other moves
                staying[slot] = staying[-1]
                staying.pop()
        tokens = [
            [live.tokens[-1] if live.tokens else first_token for live in search.live]
            for _, search in staying
        ]
        parents = [
            [slot * self.width + live.parent for live in search.live] for slot, search in staying
        ]
        self.searches, self.width = [search for _, search in staying], len(tokens[0])
        return Move(self.state, torch.tensor(tokens), torch.tensor(parents))


class Engine:
    """`capacity` bounds the hypotheses in a step; further turns wait for room."""

    def __init__(self, adapter: Adapter, capacity: int) -> None:
        self._adapter, self._capacity = adapter, capacity
        self._tickets = count()
        self._waiting: dict[int, Search] = {}
        self._running: dict[int, Search] = {}
        self._cohorts: list[_Cohort] = []

    def add(self, source: Sequence[int], settings: DecodingConfig) -> int:
        ticket = next(self._tickets)
        self._waiting[ticket] = Search(ticket, source, settings)
        return ticket

    def cancel(self, ticket: int) -> None:
        if search := self._waiting.pop(ticket, None) or self._running.pop(ticket, None):
            search.done = True

    def settled(self, ticket: int) -> tuple[int, ...]:
        """The tokens that every hypothesis of a running search starts with."""
        search = self._running.get(ticket)
        rivals = search.live + search.finished if search else []
        columns = zip(*(hypothesis.tokens for hypothesis in rivals), strict=False)
        return tuple(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))

    def step(self) -> dict[int, list[Hypothesis]]:
        """Add a token to every running turn. Returns the hypotheses of those that finished."""
        self._cohorts = [
            cohort for cohort in self._cohorts if not all(s.done for s in cohort.searches)
        ]
        self._admit()
        if not self._cohorts:
            return {}
        moves = [cohort.move(self._adapter.first_token) for cohort in self._cohorts]
        for cohort, log_probs in zip(self._cohorts, self._adapter.step(moves), strict=True):
            self._advance(cohort.searches, log_probs)
        finished = [ticket for ticket, search in self._running.items() if search.done]
        return {ticket: self._running.pop(ticket).best_first() for ticket in finished}

    def _admit(self) -> None:
        room = self._capacity - sum(search.settings.width for search in self._running.values())
        joining: list[Search] = []
        for search in self._waiting.values():
            if search.settings.width > room and (joining or self._running):
                # Each cohort costs time in every step, so a queue joins in large groups.
                if self._running and sum(s.settings.width for s in joining) < self._capacity // 3:
                    return
                break
            joining.append(search)
            room -= search.settings.width
        groups: dict[DecodingConfig, list[Search]] = {}
        for search in joining:
            self._running[search.ticket] = self._waiting.pop(search.ticket)
            groups.setdefault(search.settings, []).append(search)
        for searches in groups.values():
            state = self._adapter.start([search.source for search in searches])
            self._cohorts.append(_Cohort(state, searches))

    @torch.inference_mode()
    def _advance(self, searches: list[Search], log_probs: Tensor) -> None:
        settings, end_token = searches[0].settings, self._adapter.end_token
        rows = (live for search in searches for live in search.live)
        banned = [
            row * log_probs.shape[2] + token
            for row, live in enumerate(rows)
            for token in banned_tokens(live.tokens, settings, end_token)
        ]
        if banned:
            log_probs.view(-1)[banned] = -torch.inf
        advance = advance_samples if settings.strategy == "sample" else advance_beams
        advance(searches, log_probs, end_token)
