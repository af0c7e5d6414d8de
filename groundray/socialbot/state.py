"""What the bot remembers between turns. It travels with the request."""

from typing import Any, Self

from pydantic import ValidationError

from groundray.dialogue import Record, Text
from groundray.errors import GroundrayError, first_cause


class State(Record):
    entity: Text | None = None  # under discussion
    rejected: list[Text] = []
    generator: Text | None = None  # that spoke last, and may go on
    node: Text | None = None  # of its graph, which takes the user's answer
    expects: Text | None = None  # the kind of entity that it asked for
    turns: int = 0  # for which it has spoken
    is_new: bool = False  # whether the user has just brought the entity up

    @classmethod
    def read(cls, fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise GroundrayError(f"state: {first_cause(error)}") from None
