"""Scoring (query, passage) pairs with a cross-encoder."""

from collections.abc import Sequence
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.bert import Pair, paired, paired_texts
from groundray.networks.pretrained import load_cross_encoder
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.scoring import PairScorer
from groundray.networks.tokens import Tokens
from groundray.retrieval.windows import Window


class Query(NamedTuple):
    """The turn's question, with context on either side that may be cut to fit."""

    turn: Turn
    before: str = ""
    after: str = ""
    question: str | None = None  # in place of the turn's last message


class Encoded(NamedTuple):
    pairs: list[Pair]
    truncated: list[bool]


class PairEncoder:
    """Tokenises each text once. Cuts the passage and the context, never the question."""

    def __init__(self, base: str | Path, max_tokens: int) -> None:
        self._tokens = Tokens(base)
        self._room = max_tokens - sum(map(len, self._tokens.pair_frame))

    def encode(self, requests: Sequence[tuple[Query, str]]) -> Encoded:
        texts = [
            text
            for query, passage in requests
            for text in (
                query.before,
                " " * bool(query.before) + (query.question or query.turn.question),
                f" {query.after}" if query.after else "",
                passage,
            )
        ]
        ids = self._tokens.encode(texts)
        encoded = Encoded([], [])
        for index, (query, _) in enumerate(requests):
            parts = ids[4 * index : 4 * index + 4]
            pair = self._fit(query.turn, *parts)
            encoded.pairs.append(pair)
            encoded.truncated.append(sum(map(len, parts)) > self._room)
        return encoded

    def rehearsal(self) -> list[Pair]:
        """Each question with its prompt, with its reply, and with the reply to another."""
        texts = read_rehearsal()
        pairs = (
            (prompt.rpartition("question: ")[2], text)
            for index, (prompt, reply) in enumerate(texts)
            for text in (prompt, reply, texts[index - 1][1])
        )
        return paired_texts(self._tokens, pairs, self._room)

    def _fit(
        self, turn: Turn, before: list[int], question: list[int], after: list[int], text: list[int]
    ) -> Pair:
        longest_question = self._room * 7 // 8
        if len(question) > longest_question:
            raise GroundrayError(
                f"{turn.name}: the question has {len(question)} tokens, "
                f"and at most {longest_question} fit"
            )
        spare = self._room - len(question)
        context = spare - min(len(text), spare // 2)
        before = before[:context]
        query = before + question + after[: context - len(before)]
        return paired(self._tokens, query, text[: self._room - len(query)])


class CrossEncoder:
    def __init__(
        self, base: str | Path, hardware: Hardware, rehearsal: Sequence[Pair] = ()
    ) -> None:
        self._scorer = PairScorer(load_cross_encoder(base), hardware, rehearsal)

    def logits(self, pairs: Sequence[Pair]) -> list[float]:
        return self._scorer(pairs).flatten().tolist()


class Scored(NamedTuple):
    logits: list[float]
    truncated: bool


class WindowRanker:
    """Scores each turn's one query against each of its windows."""

    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        self._pairs = PairEncoder(base, max_tokens)
        self._network = CrossEncoder(base, hardware, self._pairs.rehearsal())

    def score(self, queries: Sequence[Query], parts: Sequence[Sequence[Window]]) -> list[Scored]:
        encoded = self._pairs.encode(
            [(query, p.content) for query, own in zip(queries, parts, strict=True) for p in own]
        )
        # A lone window's probability is 1, whatever its logit.
        contested = [len(own) > 1 for own in parts for _ in own]
        found = iter(self._network.logits(list(compress(encoded.pairs, contested))))
        logits = (next(found) if is_contested else 0.0 for is_contested in contested)
        cut = iter(encoded.truncated)
        return [Scored([*islice(logits, len(p))], any([*islice(cut, len(p))])) for p in parts]
