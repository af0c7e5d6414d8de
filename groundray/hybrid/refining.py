"""Retrieve and refine (Roller et al., 2020): a reply from the pool is part of the prompt."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Turn
from groundray.matching.context import Context
from groundray.matching.matcher import Matching, Request

_TWO_BEST = DecodingConfig(beam_size=2, min_length=1, max_length=1024)
_BATCH = 256


def _retrieved(matcher: Matching, contexts: Sequence[tuple[Turn, Context]]) -> Iterator[list[str]]:
    for batch in batched(contexts, _BATCH):
        requests = [
            Request(t.model_copy(update={"candidates": []}), c, [_TWO_BEST]) for t, c in batch
        ]
        for found in matcher.match(requests):
            yield [candidate.text for candidate in found.shortlists[0]]


def retrieved_reply(matcher: Matching, turn: Turn, grounding: Grounding) -> str:
    context = Context.of(turn, grounding)
    # With `replies.mention_persona=false`, the grounding has none.
    context = context._replace(persona=" ".join(one.text for one in grounding.persona))
    return next(_retrieved(matcher, [(turn, context)]))[0]


@dataclass(frozen=True)
class Blending:
    """What training shows: the true reply for a `share` of the turns, or the model would learn
    to ignore what is retrieved. The others get the best reply that is not their own.
    """

    matcher: Callable[[], Matching]
    share: float
    seed: int

    def __call__(self, turns: Sequence[Turn]) -> list[str]:
        found = _retrieved(self.matcher(), [(turn, Context.labelled(turn)) for turn in turns])
        return [
            turn.reply or ""
            if random.Random(f"{self.seed} {turn.id} {turn.question}").random() < self.share
            else next((text for text in texts if text != turn.reply), "")
            for turn, texts in zip(turns, found, strict=True)
        ]
