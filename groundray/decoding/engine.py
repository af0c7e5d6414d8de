"""The one search loop. A batch call drains it; the server feeds it as requests arrive."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter, Move
from groundray.decoding.branching import groups, in_order
from groundray.decoding.hypotheses import FACTS, Frontier, Hypothesis, shared_start
from groundray.decoding.places import Places, Seating
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Ints, StepScores
from groundray.decoding.searches import Found, Request, Search, first_hypotheses

_PATIENCE = 2


class _Running(NamedTuple):
    request: Request
    turn: int
    searches: list[int]


class _Cohort(NamedTuple):
    """Turns that started in the same step, and so have replies of one length."""

    state: Any
    turns: range


class Engine:
    """`capacity` bounds the hypotheses in a step; further turns wait for room.

    With a `memory`, a turn's hypotheses that end in the same so many tokens share a row.
    """

    def __init__(self, adapter: Adapter, capacity: int, memory: int = 0) -> None:
        self._adapter, self._capacity = adapter, capacity
        self._places = Places(memory, adapter.end_token)
        self._tickets, self._turns, self._numbers = count(), count(), count(1)
        self._waiting: dict[int, Request] = {}
        self._running: dict[int, _Running] = {}
        self._searches: dict[int, Search] = {}
        self._cohorts: list[_Cohort] = []
        self._live = Frontier.blank(np.empty(0, FACTS))
        self._room = capacity
        self._steps_waited = 0

    def add(self, prompt: Prompt, settings: Sequence[DecodingConfig]) -> int:
        """Each of `settings` gets the replies that it would get alone."""
        ticket = next(self._tickets)
        self._waiting[ticket] = Request(prompt, settings)
        return ticket

    def cancel(self, ticket: int) -> None:
        self._waiting.pop(ticket, None)
        if ticket in self._running:
            others = self._live.facts["turn"] != self._leave(ticket).turn
            self._keep(others.nonzero()[0])

    def settled(self, ticket: int) -> tuple[int, ...]:
        """The tokens that every hypothesis of a running turn starts with."""
        if ticket not in self._running:
            return ()
        request, turn, _ = self._running[ticket]
        own = (self._live.facts["turn"] == turn).nonzero()[0]
        finished = [one.tokens for search in request.searches for one in search.finished]
        return shared_start(self._live.replies(own, len(self._adapter.start_tokens)) + finished)

    def step(self) -> dict[int, Found]:
        """Add a token to every running turn. Returns the hypotheses of those that finished."""
        self._admit()
        if not (live := self._live):
            return {}
        seating = self._places.seat(live, distinct=len(self._searches) == len(self._running))
        moves = self._moves(seating)
        scores = StepScores(self._adapter.step(moves, self._places.count) if moves else [])
        with torch.inference_mode():
            choosing = groups(live, self._searches)
            wanted = max(group.wanted for group in choosing)
            options = self._places.hand_out(live, seating, scores.options(wanted), wanted)
            parts = [one.branches(options, scores, seating.rows, self._adapter) for one in choosing]
        branches = in_order(parts, live)
        self._live = live.extended(branches, seating.places)
        if branches.ended.any():
            self._finish(branches.ended.nonzero()[0])
        self._give_up()
        alive = set(self._live.facts["turn"].tolist())
        over = [ticket for ticket, one in self._running.items() if one.turn not in alive]
        return {ticket: self._leave(ticket).request.found() for ticket in over}

    def _admit(self) -> None:
        self._steps_waited = self._steps_waited + 1 if self._waiting else 0
        # Each cohort costs time in every step, so the more there are, the longer one gathers.
        if self._steps_waited <= _PATIENCE * max(0, len(self._cohorts) - 1):
            return
        room = self._room
        joining: dict[int, Request] = {}
        for ticket, request in self._waiting.items():
            if request.width > room and (joining or self._running):
                # For the same reason, a queue joins in large groups.
                if self._running and self._room - room <= self._capacity // 3:
                    return
                break
            joining[ticket] = request
            room -= request.width
        state = self._adapter.start([request.prompt for request in joining.values()])
        self._steps_waited, self._room = 0, room
        turns, numbers = {}, list[int]()
        for ticket, request in joining.items():
            turn, searches = next(self._turns), {next(self._numbers): s for s in request.searches}
            turns[turn] = self._waiting.pop(ticket)
            self._running[ticket] = _Running(request, turn, list(searches))
            self._searches |= searches
            numbers += searches
        self._cohorts.append(_Cohort(state, range(min(turns), max(turns) + 1)))
        self._live = self._live.joined(first_hypotheses(turns, numbers, self._adapter.start_tokens))

    def _moves(self, seating: Seating) -> list[Move]:
        live, moves = self._live, []
        turns = live.facts["turn"][seating.scored]
        for state, numbers in self._cohorts:
            first, end = turns.searchsorted((numbers.start, numbers.stop)).tolist()
            if len(own := seating.scored[first:end]):
                step = live.facts["length"][own[0]] - 1
                rows = live.tokens[own, step], live.paths[own, :step], seating.places[own]
                moves.append(Move(state, turns[first:end] - numbers.start, *rows))
        return moves

    def _finish(self, ended: Ints) -> None:
        """A search is over once it has as many replies as it is wide."""
        facts, going = self._live.facts, np.ones(len(self._live), bool)
        going[ended] = False
        replies = self._live.replies(ended, len(self._adapter.start_tokens))
        details = facts[["search", "log_prob", "samples"]][ended].tolist()
        for reply, (number, log_prob, samples) in zip(replies, details, strict=True):
            self._searches[number].finished += [Hypothesis(reply, log_prob)] * samples
        for number in {number for number, _, _ in details}:
            search = self._searches[number]
            own = slice(*facts["search"].searchsorted((number, number + 1)))
            facts["floor"][own] = search.floor()
            if len(search.finished) >= search.width:
                going[own] = False
        self._keep(going.nonzero()[0])

    def _give_up(self) -> None:
        """Whole searches only: to drop one beam would let in another, and change the reply."""
        facts = self._live.facts
        if (lost := facts["log_prob"] < facts["floor"]).any():
            self._keep(np.isin(facts["search"], facts["search"][~lost]).nonzero()[0])

    def _keep(self, positions: Ints) -> None:
        self._live = self._live.take(positions)
        turns = self._live.facts["turn"]
        self._cohorts = [
            cohort
            for cohort in self._cohorts
            if turns.searchsorted(cohort.turns.start) < turns.searchsorted(cohort.turns.stop)
        ]

    def _leave(self, ticket: int) -> _Running:
        running = self._running.pop(ticket)
        self._room += running.request.width
        for number in running.searches:
            del self._searches[number]
        return running
