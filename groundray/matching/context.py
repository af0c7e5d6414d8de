"""What a reply is matched against, and its tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from groundray.dialogue import Grounding, Turn
from groundray.networks.bert import Pair, framed
from groundray.networks.tokens import Tokens, fair_share

_UTTERANCES = 10
_REPLY_TOKENS = 74


class Context(NamedTuple):
    persona: str
    passage: str
    utterances: list[str]
    speaker_history: list[str]

    @classmethod
    def of(cls, turn: Turn, grounding: Grounding) -> Self:
        own = [message.content for message in turn.messages if message.role == "assistant"]
        passage = " ".join(passage.content for passage in grounding.knowledge)
        recent = turn.utterances[-_UTTERANCES:]
        return cls(" ".join(turn.persona), passage, recent, turn.speaker_history or own)

    @classmethod
    def labelled(cls, turn: Turn) -> Self:
        return cls.of(turn, Grounding.labelled(turn))


class Framer:
    """The persona, the passage and the utterances share the room. The oldest words go first."""

    def __init__(self, base: str | Path, max_tokens: int) -> None:
        self.tokens = Tokens(base)
        self._room = max_tokens - len(self.tokens.before)
        self._between = self.tokens.pair_frame[1][len(self.tokens.after) :]

    def context(self, context: Context) -> Pair:
        facts, said = self._parts(context)
        cap = fair_share([len(part) for part in (*facts, said)], self._room)
        kept = [token for part in facts for token in self._cut(part, cap)]
        ids = self.tokens.before + kept + said[-(self._room - len(kept)) :]
        return Pair(ids, len(ids))

    def is_cut(self, context: Context) -> bool:
        """Earlier utterances do not count: they drop out of every long conversation."""
        facts, said = self._parts(context._replace(utterances=context.utterances[-1:]))
        return sum(map(len, (*facts, said))) > self._room

    def replies(self, texts: Sequence[str]) -> list[Pair]:
        return framed(self.tokens, texts, _REPLY_TOKENS)

    def pairs(self, context: Context, replies: Sequence[str]) -> list[Pair]:
        first, start = self.context(context).ids + self._between, len(self.tokens.before)
        return [Pair(first + reply.ids[start:], len(first)) for reply in self.replies(replies)]

    def _parts(self, context: Context) -> tuple[list[list[int]], list[int]]:
        texts = [context.persona, context.passage, *context.utterances]
        persona, passage, *said = (ids + self.tokens.after for ids in self.tokens.encode(texts))
        facts = [ids for ids in (persona, passage) if ids != self.tokens.after]
        return facts, [token for utterance in said for token in utterance]

    def _cut(self, ids: list[int], cap: int) -> list[int]:
        return ids if len(ids) <= cap else ids[: cap - 1] + ids[-1:]
