"""The one search loop. A batch call drains it; the server feeds it as requests arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter, Move, Scores
from groundray.decoding.prompts import Prompt
from groundray.decoding.sampling import likely_options
from groundray.decoding.tree import Found, Tree

_PATIENCE = 2
_FIRST_PLACES = 512


@dataclass
class _Cohort:
    """Turns that started in the same step, and so have replies of one length."""

    state: Any
    trees: dict[int, Tree]  # by their position among the sources


class Engine:
    """`capacity` bounds the hypotheses in a step; further turns wait for room.

    With a `memory`, a turn's hypotheses that end in the same so many tokens share a row.
    """

    def __init__(self, adapter: Adapter, capacity: int, memory: int = 0) -> None:
        self._adapter, self._capacity, self._memory = adapter, capacity, memory
        self._tickets = count()
        self._waiting: dict[int, Tree] = {}
        self._running: dict[int, Tree] = {}
        self._cohorts: list[_Cohort] = []
        self._steps_waited = 0
        self._places = 0
        self._free: list[int] = []

    def add(self, prompt: Prompt, settings: Sequence[DecodingConfig]) -> int:
        """Each of `settings` gets the replies that it would get alone."""
        ticket = next(self._tickets)
        self._waiting[ticket] = Tree(prompt, settings, self._adapter, self._memory)
        return ticket

    def cancel(self, ticket: int) -> None:
        if tree := self._waiting.pop(ticket, None) or self._running.pop(ticket, None):
            tree.active = []

    def settled(self, ticket: int) -> tuple[int, ...]:
        """The tokens that every hypothesis of a running turn starts with."""
        return self._running[ticket].trunk() if ticket in self._running else ()

    def step(self) -> dict[int, Found]:
        """Add a token to every running turn. Returns the hypotheses of those that finished."""
        for cohort in self._cohorts:
            cohort.trees = {turn: tree for turn, tree in cohort.trees.items() if tree.active}
        self._cohorts = [cohort for cohort in self._cohorts if cohort.trees]
        self._admit()
        self._free_places(sum(len(tree.unscored) for tree in self._running.values()))
        asking = [c for c in self._cohorts if any(tree.unscored for tree in c.trees.values())]
        moves = [self._move(cohort) for cohort in asking]
        scored = self._adapter.step(moves, self._places) if moves else []
        for cohort, move, scores in zip(asking, moves, scored, strict=True):
            self._hand_out([*cohort.trees.values()], move.places, scores)
        for tree in self._running.values():
            tree.grow()
        finished = [ticket for ticket, tree in self._running.items() if not tree.active]
        return {ticket: self._running.pop(ticket).found() for ticket in finished}

    def _admit(self) -> None:
        self._steps_waited = self._steps_waited + 1 if self._waiting else 0
        # Each cohort costs time in every step, so the more there are, the longer one gathers.
        if self._steps_waited <= _PATIENCE * max(0, len(self._cohorts) - 1):
            return
        room = self._capacity - sum(tree.width for tree in self._running.values())
        joining: dict[int, Tree] = {}
        for ticket, tree in self._waiting.items():
            if tree.width > room and (joining or self._running):
                # For the same reason, a queue joins in large groups.
                if self._running and sum(t.width for t in joining.values()) < self._capacity // 3:
                    return
                break
            joining[ticket] = tree
            room -= tree.width
        self._steps_waited = 0
        self._running |= {ticket: self._waiting.pop(ticket) for ticket in joining}
        state = self._adapter.start([tree.prompt for tree in joining.values()])
        self._cohorts.append(_Cohort(state, dict(enumerate(joining.values()))))

    def _free_places(self, needed: int) -> None:
        """Take back the places that no hypothesis holds or may come to, and add more if few."""
        if len(self._free) < needed:
            held = set().union(*(tree.places() for tree in self._running.values()))
            if len(held) + needed > self._places * 3 // 4:
                self._places = max(_FIRST_PLACES, 2 * (len(held) + needed))
            self._free = [place for place in reversed(range(self._places)) if place not in held]

    def _move(self, cohort: _Cohort) -> Move:
        rows = [(turn, one) for turn, t in cohort.trees.items() for one in t.unscored.values()]
        start = self._adapter.start_tokens
        return Move(
            cohort.state,
            turns=[turn for turn, _ in rows],
            tokens=[one.tokens[-1] if one.tokens else start[len(one.path)] for _, one in rows],
            paths=[one.path for _, one in rows],
            places=[self._free.pop() for _ in rows],
        )

    @torch.inference_mode()
    def _hand_out(self, trees: list[Tree], places: list[int], scores: Scores) -> None:
        searches = [search for tree in trees for search in tree.active]
        needed = max(1, *(search.options_needed() for search in searches))
        options = scores.options(needed)
        rows = slice(0, 0)
        for tree in trees:
            rows = slice(rows.stop, rows.stop + len(tree.unscored))
            unbounded = [s.settings.temperature for s in tree.active if not s.options_needed()]
            if unbounded and tree.unscored:
                options[rows] = likely_options(scores, rows, max(unbounded), needed)
            if forced := tree.prompt.forced:
                options[rows] = [scores.of(rows.start, forced[len(tree.active[0].live[0].tokens)])]
            tree.receive(places[rows], options[rows])
