"""From a step's scores to the tokens that the live hypotheses go on with."""

from collections.abc import Mapping

import numpy as np

from groundray.decoding.adapter import Adapter
from groundray.decoding.beam import choose_beams
from groundray.decoding.hypotheses import Branches, Frontier
from groundray.decoding.sampling import choose_samples
from groundray.decoding.scores import Ints, Options, StepScores
from groundray.decoding.searches import Search


class Group:
    """The hypotheses of searches that choose by one rule."""

    def __init__(self, live: Frontier, members: Ints, searches: Mapping[int, Search]) -> None:
        self._live, self._members, self._searches = live, members, searches
        self._is_all = len(members) == len(live)
        self._facts = facts = live.facts if self._is_all else live.facts.take(members)
        self._first = searches[facts["search"][0]]
        self.wanted = int(facts["wanted"].max())
        if self._first.settings.no_repeat_ngram_size:  # each token so far may ban one
            self.wanted += int(facts["length"].max())

    def branches(
        self, options: Options, scores: StepScores, rows: Ints, adapter: Adapter
    ) -> Branches:
        """`options` and `rows` are those of all live hypotheses."""
        facts, members, settings = self._facts, self._members, self._first.settings
        if self._first.is_unbounded:
            options = scores.likely_options(rows[members], settings.temperature, self.wanted)
        else:
            options = options.take(slice(None) if self._is_all else members, self.wanted)
        gains, tokens = options
        start, following = len(adapter.start_tokens), facts["length"] + 1
        if settings.no_repeat_ngram_size:
            self._ban_repeats(options, start)
        ends = tokens == adapter.end_token
        if (short := following < facts["shortest"]).any():
            gains[ends & short[:, None]] = -np.inf
        if len(given := (following <= facts["given"]).nonzero()[0]):
            self._dictate(options, given, scores, rows, start)
            ends[given, 0] = (tokens[given, 0] == adapter.end_token) & (following[given] > start)
        ends |= (following >= facts["longest"])[:, None]
        if settings.strategy == "sample":
            parents, columns, samples = choose_samples(settings, facts, gains)
        else:
            parents, columns, samples = choose_beams(self._first.width, facts, gains, ends)
        chosen = parents, columns
        return Branches(members[parents], tokens[chosen], gains[chosen], samples, ends[chosen])

    def _ban_repeats(self, options: Options, start: int) -> None:
        replies = self._live.replies(self._members, start)
        for row, search in enumerate(self._facts["search"].tolist()):
            if banned := self._searches[search].repeats(replies[row]):
                options.gains[row, [t in banned for t in options.tokens[row].tolist()]] = -np.inf

    def _dictate(
        self, options: Options, given: Ints, scores: StepScores, rows: Ints, start: int
    ) -> None:
        """A start token is free. That of a forced reply costs what the model says."""
        members, lengths = self._members[given], self._facts["length"][given]
        tokens, gains = self._live.tokens[members, lengths], np.zeros(len(given), np.float32)
        if (forced := lengths >= start).any():
            gains[forced] = scores.of(rows[members[forced]], tokens[forced])
        options.put(given, Options(gains[:, None], tokens[:, None]))


def groups(live: Frontier, searches: Mapping[int, Search]) -> list[Group]:
    rules, left, found = live.facts["group"], np.arange(len(live)), []
    while len(left):
        same = rules[left] == rules[left[0]]
        found.append(Group(live, left[same], searches))
        left = left[~same]
    return found


def in_order(parts: list[Branches], live: Frontier) -> Branches:
    """Of all groups, in the order of their searches."""
    if len(parts) == 1:
        return parts[0]
    whole = Branches(*map(np.concatenate, zip(*parts, strict=True)))
    order = live.facts["search"][whole.parents].argsort(kind="stable")
    return Branches._make(column[order] for column in whole)
