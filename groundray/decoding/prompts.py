"""The generator's input."""

from collections.abc import Callable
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


class Prompt(NamedTuple):
    ids: list[int]
    truncated: bool


class Prompter:
    """One field a line. When they do not fit, the longest are cut, but never the question."""

    def __init__(self, tokens: Tokens, layout: Layout, max_tokens: int) -> None:
        self._tokens, self._layout = tokens, layout
        self._room = max_tokens - len(tokens.before) - len(tokens.after)

    def __call__(self, turn: Turn, grounding: Grounding) -> Prompt:
        fields = [field for field in self._layout(turn, grounding) if field.text.strip()]
        fields.append(Field("question", turn.question))
        # Line breaks within a text are folded, so that no text can pose as another field.
        lines = [
            ("\n" if index else "") + f"{field.label}: {' '.join(field.text.split())}"
            for index, field in enumerate(fields)
        ]
        *context, question = self._tokens.encode(lines)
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
