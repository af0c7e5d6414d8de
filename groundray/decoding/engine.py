"""The one search loop. A batch call drains it; the server feeds it as requests arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import torch

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter, Move, Scores
from groundray.decoding.beam import advance_beams
from groundray.decoding.hypotheses import Hypothesis, Options, Search
from groundray.decoding.sampling import advance_samples, likely_options

_PATIENCE = 5
Found = list[list[Hypothesis]]  # for each of a turn's settings, its replies, best first


@dataclass
class _Turn:
    """Its searches share the encoded source, and a row wherever they hold the same prefix."""

    ticket: int
    source: Sequence[int]
    settings: Sequence[DecodingConfig]
    searches: dict[DecodingConfig, Search]
    rows: list[tuple[int, int]]  # each one's parent row and newest token

    @property
    def width(self) -> int:
        return max(settings.width for settings in self.searches)

    def place_rows(self, memory: int) -> None:
        places: dict[tuple[int, ...], int] = {}
        self.rows = []
        for search in self.searches.values():
            search.rows = []
            for live in search.live:
                row = places.setdefault(live.tokens[-memory:], len(places))  # all of them, for 0
                if row == len(self.rows):
                    self.rows.append((live.parent, live.tokens[-1]))
                search.rows.append(row)

    def found(self) -> Found:
        return [
            [one for part in s.searches() for one in self.searches[part].best_first(s.alpha)]
            for s in self.settings
        ]


@dataclass
class _Cohort:
    """Turns that started in the same step."""

    state: Any
    turns: list[_Turn]

    def move(self) -> Move:
        """Let finished turns leave, and describe the next step of the others."""
        slots = list(range(len(self.turns)))
        for slot in reversed(range(len(slots))):
            if not self.turns[slot].rows:  # the last turn takes its slot, so that no other moves
                slots[slot] = slots[-1]
                slots.pop()
        self.turns = [self.turns[slot] for slot in slots]
        tokens = [[token for _, token in turn.rows] for turn in self.turns]
        return Move(self.state, slots, tokens, [[p for p, _ in turn.rows] for turn in self.turns])


class Engine:
    """`capacity` bounds the hypotheses in a step; further turns wait for room.

    With a `memory`, hypotheses whose last so many tokens agree share their next-token scores.
    """

    def __init__(self, adapter: Adapter, capacity: int, memory: int = 0) -> None:
        self._adapter, self._capacity, self._memory = adapter, capacity, memory
        self._tickets = count()
        self._waiting: dict[int, _Turn] = {}
        self._running: dict[int, _Turn] = {}
        self._cohorts: list[_Cohort] = []
        self._steps_waited = 0

    def add(self, source: Sequence[int], settings: Sequence[DecodingConfig]) -> int:
        """Each of `settings` gets the replies that it would get alone."""
        parts = {part for one in settings for part in one.searches()}
        searches = {part: Search(source, part, self._adapter.end_token) for part in parts}
        ticket = next(self._tickets)
        first_row = [(0, self._adapter.first_token)]
        self._waiting[ticket] = _Turn(ticket, source, settings, searches, first_row)
        return ticket

    def cancel(self, ticket: int) -> None:
        if turn := self._waiting.pop(ticket, None) or self._running.pop(ticket, None):
            turn.rows = []

    def settled(self, ticket: int) -> tuple[int, ...]:
        """The tokens that every hypothesis of a running turn starts with."""
        searches = self._running[ticket].searches.values() if ticket in self._running else ()
        rivals = [one.tokens for search in searches for one in search.live + search.finished]
        columns = zip(*rivals, strict=False)
        return tuple(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))

    def step(self) -> dict[int, Found]:
        """Add a token to every running turn. Returns the hypotheses of those that finished."""
        self._cohorts = [c for c in self._cohorts if any(turn.rows for turn in c.turns)]
        self._admit()
        if not self._cohorts:
            return {}
        moves = [cohort.move() for cohort in self._cohorts]
        for cohort, scores in zip(self._cohorts, self._adapter.step(moves), strict=True):
            self._advance(cohort.turns, scores)
        finished = [ticket for ticket, turn in self._running.items() if not turn.rows]
        return {ticket: self._running.pop(ticket).found() for ticket in finished}

    def _admit(self) -> None:
        self._steps_waited = self._steps_waited + 1 if self._waiting else 0
        # Each cohort costs time in every step, so the more there are, the longer one gathers.
        if self._steps_waited <= _PATIENCE * max(0, len(self._cohorts) - 1):
            return
        room = self._capacity - sum(turn.width for turn in self._running.values())
        joining: list[_Turn] = []
        for turn in self._waiting.values():
            if turn.width > room and (joining or self._running):
                # For the same reason, a queue joins in large groups.
                if self._running and sum(one.width for one in joining) < self._capacity // 3:
                    return
                break
            joining.append(turn)
            room -= turn.width
        self._steps_waited = 0
        for turn in joining:
            self._running[turn.ticket] = self._waiting.pop(turn.ticket)
        state = self._adapter.start([turn.source for turn in joining])
        self._cohorts.append(_Cohort(state, joining))

    @torch.inference_mode()
    def _advance(self, turns: list[_Turn], scores: Scores) -> None:
        active = [[search for search in turn.searches.values() if search.live] for turn in turns]
        needed = max(search.options_needed() for searches in active for search in searches)
        values, tokens = scores.best(max(needed, 1))
        options: list[Options] = list(zip(values.tolist(), tokens.tolist(), strict=True))
        first = 0
        for turn, searches in zip(turns, active, strict=True):
            for search in searches:
                rows = [first + row for row in search.rows]
                if search.settings.strategy != "sample":
                    advance_beams(search, [options[row] for row in rows])
                elif search.settings.top_k:
                    advance_samples(search, [options[row] for row in rows])
                else:
                    advance_samples(search, likely_options(scores, rows, search.settings))
            first += len(turn.rows)
            turn.place_rows(self._memory)
