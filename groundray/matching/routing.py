"""The two-stage blend: a classifier reads the last message, and one skill's matcher answers."""

from collections.abc import Callable, Collection, Sequence

from groundray.dialogue import Turn
from groundray.matching.matcher import Matches, Matching, Request
from groundray.matching.skills import skill_of
from groundray.networks.classifier import Classifier


def skill_labels(known: Collection[str], turn: Turn) -> list[tuple[str, str]]:
    return [(turn.question, skill_of(turn, known))]


class Routed:
    def __init__(self, classifier: Classifier, load: Callable[[str], Matching]) -> None:
        self._classifier = classifier
        self._matchers = {skill: load(skill) for skill in classifier.labels}

    def match(self, requests: Sequence[Request]) -> list[Matches]:
        labels = self._classifier.label([request.turn.question for request in requests])
        found = {
            label: iter(matcher.match([r for i, r in enumerate(requests) if labels[i] == label]))
            for label, matcher in self._matchers.items()
        }
        return [next(found[label]) for label in labels]
