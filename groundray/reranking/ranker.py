"""The last word on a few candidates: a cross-encoder that reads the message with each."""

from collections.abc import Sequence

from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.networks.bert import paired
from groundray.networks.pretrained import load_cross_encoder
from groundray.networks.scoring import PairScorer
from groundray.networks.tokens import Tokens

_TOKENS = 96  # of each text


class Ranker:
    def __init__(self, base: str, hardware: Hardware) -> None:
        self._scorer, self._tokens = PairScorer(load_cross_encoder(base), hardware), Tokens(base)

    def __call__(self, turn: Turn, replies: Sequence[str]) -> list[float]:
        question, *own = self._tokens.encode([turn.question, *replies])
        pairs = [paired(self._tokens, question[-_TOKENS:], ids[:_TOKENS]) for ids in own]
        return self._scorer(pairs)[:, 0].tolist()
