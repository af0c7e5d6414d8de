"""PD-NRG's action plans (Hedayatnia et al., 2020), and the policies that make them."""

import math
import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

from groundray.decoding.prompts import Field
from groundray.dialogue import Passage
from groundray.english.words import Rarity, sentences, stems
from groundray.networks.classifier import Classifier

Policy = Literal["knowledge-dependent", "knowledge-independent"]
NO_ACT = "none"
_SURE = 0.5
# After each act, the plans that may follow. A star marks the sentence that takes the knowledge.
_WITH_NEW_KNOWLEDGE = {
    "question": ("inform*", "inform* question"),
    "directive": ("commissive inform*", "inform* question"),
    "inform": ("inform inform*", "inform* question"),
}
_WITHOUT = {
    "question": ("inform", "inform question"),
    "directive": ("commissive", "commissive question"),
    "inform": ("inform question", "question", "inform directive"),
}


class Fact(NamedTuple):
    text: str = ""
    topic: str = ""


class Frame(NamedTuple):
    act: str
    topic: str
    knowledge: str
    use_knowledge: bool

    def fields(self, written: Sequence[str]) -> list[Field]:
        return [
            Field("knowledge", self.knowledge if self.use_knowledge else ""),
            Field("topic", self.topic),
            Field("so far", " ".join(written)),
            Field("next", self.act),
        ]


def tag(tagger: Classifier, texts: Sequence[str]) -> list[str]:
    sure, best = tagger.logits(texts).softmax(1).max(1)
    pairs = zip(sure.tolist(), best.tolist(), strict=True)
    return [tagger.labels[label] if share >= _SURE else NO_ACT for share, label in pairs]


class Facts:
    """The sentences of some passages, searched by the cosine of their TF-IDF vectors."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._facts = [Fact(s, p.title or "") for p in passages for s in sentences(p.text) if s]
        self._rarity = Rarity.fit(fact.text for fact in self._facts)

    def closest(self, text: str) -> tuple[Fact, float]:
        def cosine(fact: Fact) -> float:
            own, theirs, mass = stems(text), stems(fact.text), self._rarity.mass
            shared = mass(own & theirs, 2)
            return shared and shared / math.sqrt(mass(own, 2) * mass(theirs, 2))

        best = max(self._facts, key=cosine, default=Fact())
        return best, cosine(best)


def plan(
    policy: Policy, last_act: str, fact: Fact, fits: bool, is_new: bool, chance: random.Random
) -> list[Frame]:
    """`fits` says that the fact bears on the message, and `is_new` that it has not been told."""
    act = last_act if last_act in _WITHOUT else "inform"
    if policy == "knowledge-independent":
        options = _WITH_NEW_KNOWLEDGE[act] + _WITHOUT[act]
    else:
        options = (_WITH_NEW_KNOWLEDGE if fits and is_new else _WITHOUT)[act]
    return [
        Frame(step.rstrip("*"), fact.topic, fact.text, fits and step.endswith("*"))
        for step in chance.choice(options).split()
    ]
