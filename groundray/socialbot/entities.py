"""Finding the entities that a message names, and tracking the one under discussion."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from groundray.english.words import content_words
from groundray.socialbot.cues import navigation
from groundray.socialbot.state import State
from groundray.text import all_words

_LONGEST_SPAN = 5
_QUALIFIER = re.compile(r"\s*\(.*\)$|^the\s+", re.IGNORECASE)
_PART = 0.3  # the likelihood that an entity is called by one word of its name
_REMEMBERED = 20


class Link(NamedTuple):
    entity: str
    score: float
    whole: bool  # whether the span is its full name


def entity_of(title: str) -> str:
    """A section belongs to its document."""
    return title.partition(" > ")[0].strip()


def _key(text: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in all_words(text))


class Linker:
    """P(entity | span) is P(entity) P(span | entity). Its weight stands in for page views."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._anchors: dict[tuple[str, ...], list[Link]] = defaultdict(list)
        for entity, weight in weights.items():
            name = _QUALIFIER.sub("", entity)
            self._anchors[_key(name)].append(Link(entity, weight, True))
            for word in content_words(name) if len(_key(name)) > 1 else ():
                self._anchors[_key(word)].append(Link(entity, _PART * weight, False))

    def links(self, text: str) -> Iterable[tuple[int, Link]]:
        """With the number of words in each one's span."""
        words, key = all_words(text), _key(text)
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_SPAN, len(words)) + 1):
                if content_words(" ".join(words[start:end])):
                    yield from (
                        (end - start, link) for link in self._anchors.get(key[start:end], ())
                    )


def linked(linkers: Sequence[Linker], text: str) -> list[Link]:
    """Full names first, and of those the longest."""
    found = [pair for linker in linkers for pair in linker.links(text)]
    return [link for _, link in sorted(found, key=lambda p: (-p[1].whole, -p[0], -p[1].score))]


def track(state: State, text: str, linkers: Sequence[Linker], kinds: Mapping[str, str]) -> State:
    """The five rules of the publication, in their order."""
    way, entity, rejected = navigation(text), state.entity, state.rejected
    if way.away and entity:
        rejected = [*rejected, entity][-_REMEMBERED:]
        entity = None
    links = linked(linkers, way.rest)
    wanted = linked(linkers, way.toward or "")
    expected = [one for one in links if state.expects in (kinds.get(one.entity, "any"), "any")]
    sure = [one for one in links if one.whole and one.entity not in rejected]
    if chosen := wanted or expected or sure:
        entity = chosen[0].entity
    elif way.toward and content_words(way.toward):  # a topic that has no entity
        entity = None
    is_new = bool(entity) and entity != state.entity
    return state.model_copy(update={"entity": entity, "rejected": rejected, "is_new": is_new})
