"""Whether a claim follows from a text, or contradicts it."""

from pathlib import Path

from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.bert import Pair, paired, paired_texts
from groundray.networks.pretrained import load_classifier
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.scoring import PairScorer
from groundray.networks.tokens import Tokens


class Entailment:
    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._tokens = Tokens(base)
        self._room = max_tokens - sum(map(len, self._tokens.pair_frame))
        self._scorer = PairScorer(load_classifier(base), hardware, self._rehearsal())
        self._labels = [name.lower() for name in self._scorer.labels]
        if "entailment" not in self._labels:
            raise GroundrayError(f"support.base must be an entailment model, and {base} is not")

    def _rehearsal(self) -> list[Pair]:
        """Each prompt with its reply, and with the reply to another."""
        texts = read_rehearsal()
        pairs = (
            (prompt, claim)
            for index, (prompt, reply) in enumerate(texts)
            for claim in (reply, texts[index - 1][1])
        )
        return paired_texts(self._tokens, pairs, self._room)

    def __call__(self, premise: str, claim: str, label: str = "entailment") -> float:
        given, claimed = self._tokens.encode([premise, claim])
        if len(claimed) >= self._room or label not in self._labels:
            return 0.0
        [logits] = self._scorer([paired(self._tokens, given[: self._room - len(claimed)], claimed)])
        return float(logits.softmax(0)[self._labels.index(label)])
