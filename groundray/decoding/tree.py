"""One turn's searches. They share its encoded source, and the rows that they have in common."""

from collections.abc import Sequence

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter, Options
from groundray.decoding.beam import advance_beams
from groundray.decoding.hypotheses import Hypothesis, Node, Search, shared_start
from groundray.decoding.prompts import Prompt
from groundray.decoding.sampling import advance_samples

Found = list[list[Hypothesis]]  # for each of a turn's settings, its replies, best first
_Ending = tuple[int, ...]

_SURE = -0.35  # the log of 0.7


class Tree:
    """Most hypotheses copy the same words of the source, some a few tokens behind the others.

    So a row whose next token was all but certain is kept, and serves those that come to the same
    last `memory` tokens later. With a `memory` of 0, only equal prefixes share a row.
    """

    def __init__(
        self,
        prompt: Prompt,
        settings: Sequence[DecodingConfig],
        adapter: Adapter,
        memory: int,
    ) -> None:
        self.prompt, self._settings, self._end_token = prompt, settings, adapter.end_token
        self._starting = len(adapter.start_tokens) - 1
        parts = (part for one in settings for part in one.searches())
        self._searches = {part: Search(prompt, part, self._end_token) for part in parts}
        self.active = list(self._searches.values())
        self.width = max(part.width for part in self._searches)
        # Blocking bans other tokens for each hypothesis, so it needs more than a kept row offers.
        blocks = any(one.no_repeat_ngram_size for one in settings)
        self._keeps = bool(memory) and not blocks and not prompt.forced
        self._ending = slice(-memory, None)
        self._kept: dict[_Ending, Node] = {}
        self._scored: dict[_Ending, Node] = {}
        self.unscored: dict[_Ending, Hypothesis] = {(): self.active[0].live[0]}

    def receive(self, places: Sequence[int], options: Sequence[Options]) -> None:
        """The rows of the hypotheses in `unscored`."""
        self._scored = dict(zip(self.unscored, map(Node, places, options), strict=True))

    def grow(self) -> None:
        if self._starting:  # the next token is a start token, whatever the scores
            self._starting -= 1
            stem, place = self.unscored[()], self._scored[()].place
            for search in self.active:
                search.live = [search.live[0]._replace(path=(*stem.path, place))]
            self.unscored[()] = self.active[0].live[0]
            return
        scored, kept, ending = self._scored, self._kept, self._ending
        for search in self.active:
            advance = advance_samples if search.settings.strategy == "sample" else advance_beams
            endings = (live.tokens[ending] for live in search.live)
            advance(search, [scored.get(key) or kept[key] for key in endings])
        for key, node in scored.items() if self._keeps else ():
            gains, tokens = node.options
            # Whether a reply is over depends on all that it has said.
            if gains[0] > _SURE and tokens[0] != self._end_token:
                kept.setdefault(key, node)
        self.active = [search for search in self.active if search.live]
        self._scored, self.unscored = {}, {}
        for live in (live for search in self.active for live in search.live):
            known = kept.get(key := live.tokens[ending])
            if known is None or known.place in live.path:  # or it would go round for ever
                self.unscored.setdefault(key, live)

    def places(self) -> set[int]:
        paths = (live.path for search in self.active for live in search.live)
        return {node.place for node in self._kept.values()}.union(*paths)

    def trunk(self) -> tuple[int, ...]:
        return shared_start(o.tokens for s in self._searches.values() for o in s.live + s.finished)

    def found(self) -> Found:
        return [
            [one for part in s.searches() for one in self._searches[part].best_first(s.alpha)]
            for s in self._settings
        ]
