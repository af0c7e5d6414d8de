"""The films, musicians and opinions that the scripted generators may speak of."""

from typing import Self

from pydantic import ValidationError

from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location
from groundray.settings import Settings, read_yaml


class Movie(Settings):
    name: str
    fact: str | None = None
    actor: str | None = None


class Musician(Settings):
    name: str
    fact: str | None = None
    song: str | None = None


class Opinion(Settings):
    """Each reason follows the word "because"."""

    name: str
    like: str | None = None
    dislike: str | None = None


class Facts(Settings):
    movies: list[Movie] = []
    music: list[Musician] = []
    opinions: list[Opinion] = []

    @classmethod
    def read(cls, path: Location) -> Self:
        try:
            return cls.model_validate(read_yaml(path))
        except ValidationError as error:
            raise GroundrayError(f"{path}: {first_cause(error)}") from None

    def by_kind(self) -> dict[str, dict[str, dict[str, str]]]:
        every = self.model_dump(exclude_none=True)
        return {kind: {one["name"]: one for one in own} for kind, own in every.items()}
