"""The generator's input."""

from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import NamedTuple

from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError
from groundray.networks.tokens import Tokens, fair_share


class Field(NamedTuple):
    label: str
    text: str


# The fields that come before the question.
Layout = Callable[[Turn, Grounding], list[Field]]


def grounding_fields(turn: Turn, grounding: Grounding) -> list[Field]:
    return [
        Field("knowledge", " ".join(passage.content for passage in grounding.knowledge)),
        Field("persona", " ".join(persona.text for persona in grounding.persona)),
    ]


def chat_fields(
    turn: Turn, grounding: Grounding, passages: bool = True, personas: bool = True, history: int = 2
) -> list[Field]:
    """As `grounding_fields`, and the last `history` messages before the question."""
    earlier = [message for message in turn.messages[:-1] if message.role != "system"]
    said = [Field(message.role, message.content) for message in earlier[::-1][:history][::-1]]
    return [*compress(grounding_fields(turn, grounding), (passages, personas)), *said]


def with_all_personas(turn: Turn) -> Grounding:
    """The labelled passage, for systems whose selector passes every persona on."""
    return Grounding.given(turn, turn.knowledge_index, list(range(len(turn.persona))))


class Prompt(NamedTuple):
    """Most searches need only `ids`."""

    ids: list[int]
    truncated: bool = False
    parts: Sequence[int] = ()  # the lengths of the pieces of `ids` that are encoded apart
    weights: Sequence[float] = ()  # their log-probabilities, where a mixture is decoded
    toward: int | None = None  # the label that decoding is steered to
    blocked: Sequence[Sequence[int]] = ()  # texts whose n-grams the reply may not repeat
    forced: Sequence[int] = ()  # a reply that is scored, instead of searched for
    best_only: bool = False  # a search may end once no other reply could come first

    @classmethod
    def joined(cls, prompts: Sequence["Prompt"], weights: Sequence[float] = ()) -> "Prompt":
        ids, parts = [i for one in prompts for i in one.ids], [len(one.ids) for one in prompts]
        return cls(ids, any(one.truncated for one in prompts), parts, weights)


class Prompter:
    """One field a line. When they do not fit, the longest are cut.

    The question is never cut, unless the prompter is `lenient`.
    """

    def __init__(
        self, tokens: Tokens, layout: Layout, max_tokens: int, lenient: bool = False
    ) -> None:
        self._tokens, self._layout, self._lenient = tokens, layout, lenient
        self._room = max_tokens - len(tokens.before) - len(tokens.after)
        self._ahead: dict[str, list[int]] = {}

    def __call__(self, turn: Turn, grounding: Grounding) -> Prompt:
        return self.frame(turn, self._layout(turn, grounding))

    def read_ahead(self, turns: Sequence[Turn], groundings: Sequence[Grounding]) -> None:
        """Tokenise the next turns in one call, which shares them among the cores."""
        lines = list(chain(*map(_lines, turns, map(self._layout, turns, groundings))))
        self._ahead = dict(zip(lines, self._tokens.encode(lines), strict=True))

    def frame(self, turn: Turn, fields: Sequence[Field]) -> Prompt:
        lines = _lines(turn, fields)
        known = [self._ahead[line] for line in lines if line in self._ahead]
        *context, question = known if len(known) == len(lines) else self._tokens.encode(lines)
        if self._lenient:
            context, question = [*context, question], []
        room = self._room - len(question)
        if room < 0:
            raise GroundrayError(
                f"{turn.name}: the question has {len(question)} tokens, "
                f"and at most {self._room} fit"
            )
        cap = fair_share([len(ids) for ids in context], room)
        kept = [token for ids in context for token in ids[:cap]]
        ids = self._tokens.before + kept + question + self._tokens.after
        return Prompt(ids, truncated=sum(map(len, context)) > room)


def _lines(turn: Turn, fields: Sequence[Field]) -> list[str]:
    fields = [*(one for one in fields if one.text.strip()), Field("question", turn.question)]
    # Line breaks within a text are folded, so that no text can pose as another field.
    return [
        ("\n" if index else "") + f"{field.label}: {' '.join(field.text.split())}"
        for index, field in enumerate(fields)
    ]
