"""Whether a claim follows from a text, or contradicts it."""

from pathlib import Path

from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.bert import paired
from groundray.networks.pretrained import load_classifier
from groundray.networks.scoring import PairScorer
from groundray.networks.tokens import Tokens


class Entailment:
    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._scorer, self._tokens = PairScorer(load_classifier(base), hardware), Tokens(base)
        self._labels = [name.lower() for name in self._scorer.labels]
        if "entailment" not in self._labels:
            raise GroundrayError(f"support.base must be an entailment model, and {base} is not")
        self._room = max_tokens - sum(map(len, self._tokens.pair_frame))

    def __call__(self, premise: str, claim: str, label: str = "entailment") -> float:
        given, claimed = self._tokens.encode([premise, claim])
        if len(claimed) >= self._room or label not in self._labels:
            return 0.0
        [logits] = self._scorer([paired(self._tokens, given[: self._room - len(claimed)], claimed)])
        return float(logits.softmax(0)[self._labels.index(label)])
