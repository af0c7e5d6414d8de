"""Which hypotheses share a row, and where each row lies in the adapter's cache."""

from typing import NamedTuple

import numpy as np

from groundray.decoding.hypotheses import NO_PLACE, Digests, Frontier, scrambled
from groundray.decoding.scores import Ints, Options

KEPT_OPTIONS = 64
_FIRST_PLACES = 512
_SURE = -0.35  # the log of 0.7


class Seating(NamedTuple):
    scored: Ints  # the hypothesis behind each row of the step
    rows: Ints  # each hypothesis's row, or -1 if one of an earlier step serves it
    places: Ints  # each hypothesis's place
    keys: Digests | None = None


class Places:
    """Most hypotheses copy the same words of the source, some a few tokens behind the others.

    So a row whose next token was all but certain is kept, and serves those that come to the same
    last `memory` tokens later. With a `memory` of 0, only equal prefixes share a row.
    """

    def __init__(self, memory: int, end_token: int) -> None:
        self.count = 0
        self._memory, self._end_token = memory, end_token
        self._free: Ints = np.empty(0, np.int64)
        self._kept: dict[int, int] = {}  # places, by key
        self._turns: Ints = np.empty(0, np.int64)  # of the kept places
        self._options = Options.none(0, KEPT_OPTIONS)

    def seat(self, live: Frontier, distinct: bool) -> Seating:
        """`distinct` says that no two hypotheses of a turn are equal."""
        if distinct and not self._memory:
            every = np.arange(len(live))
            return Seating(every, every, self._take(len(live), live))
        keys = self._keys(live)
        places = np.full(len(live), NO_PLACE)
        if self._kept:
            places[:] = [self._kept.get(key, NO_PLACE) for key in keys.tolist()]
            places[(live.paths == places[:, None]).any(1)] = NO_PLACE  # or it would go round
        needy = (places == NO_PLACE).nonzero()[0]
        _, firsts, alike = np.unique(keys[needy], return_index=True, return_inverse=True)
        ordered, rows = np.sort(firsts), np.full(len(live), -1)
        rows[needy] = ordered.searchsorted(firsts)[alike]
        places[needy] = self._take(len(firsts), live)[rows[needy]]
        return Seating(needy[ordered], rows, places, keys)

    def hand_out(self, live: Frontier, seating: Seating, found: Options, count: int) -> Options:
        """Each hypothesis's options, from those of the step's rows and of the kept ones."""
        if seating.keys is None:
            return found
        if not self._memory:
            return found.take(seating.rows)
        options = Options.none(len(live), max(found.gains.shape[1], min(count, KEPT_OPTIONS)))
        fresh, served = (seating.rows >= 0).nonzero()[0], (seating.rows < 0).nonzero()[0]
        options.put(fresh, found.take(seating.rows[fresh]))
        options.put(served, self._options.take(seating.places[served]))
        # Whether a reply is over depends on all that it has said.
        sure = (found.gains[:, 0] > _SURE) & (found.tokens[:, 0] != self._end_token)
        rows = (sure & (live.facts["keeps"][seating.scored] > 0)).nonzero()[0]
        keeping = seating.scored[rows]
        places = seating.places[keeping]
        self._options.put(places, found.take(rows))
        self._turns[places] = live.facts["turn"][keeping]
        for key, place in zip(seating.keys[keeping].tolist(), places.tolist(), strict=True):
            self._kept.setdefault(key, place)
        return options

    def _keys(self, live: Frontier) -> Digests:
        keys = scrambled(scrambled(live.facts["turn"].astype(np.uint64)))
        if not self._memory:
            return np.asarray(keys ^ live.facts["digest"])
        window = (live.facts["length"][:, None] + np.arange(-self._memory, 0)).clip(min=0)
        for tokens in np.take_along_axis(live.tokens, window, 1).T.astype(np.uint64):
            keys = scrambled(keys ^ tokens)
        return keys

    def _take(self, needed: int, live: Frontier) -> Ints:
        if len(self._free) < needed:
            self._collect(needed, live)
        taken, self._free = self._free[:needed], self._free[needed:]
        return taken

    def _collect(self, needed: int, live: Frontier) -> None:
        """Take back the places that no hypothesis holds or may come to, and add more if few."""
        running = np.isin(self._turns, live.facts["turn"]).tolist()
        self._kept = {key: place for key, place in self._kept.items() if running[place]}
        held = np.zeros(self.count + 1, bool)  # the last stands for NO_PLACE
        held[live.paths[:, : live.facts["length"].max()]] = True
        held[list(self._kept.values())] = True
        self._free = (~held[:-1]).nonzero()[0]
        wanted = self.count - len(self._free) + needed
        if wanted > self.count * 3 // 4:
            earlier, self.count = self.count, max(_FIRST_PLACES, 2 * wanted)
            self._free = np.concatenate([self._free, np.arange(earlier, self.count)])
            if self._memory:
                kept, self._options = self._options, Options.none(self.count, KEPT_OPTIONS)
                self._options.put(slice(earlier), kept)
                self._turns = np.pad(self._turns, (0, self.count - earlier))
