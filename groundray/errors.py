"""The one error that users are meant to read."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError


class GroundrayError(Exception):
    """Bad input or a failed run, described in one line."""


def first_cause(error: ValidationError) -> str:
    """The first fault that pydantic found, as `field: cause`."""
    return describe_fault(error.errors(include_url=False)[0])


OnFault = Callable[[str], None] | None  # is told of each bad record, in place of an error


@contextmanager
def blaming(place: str, on_fault: OnFault = None) -> Iterator[None]:
    """A ValueError within is a fault of the input at this place."""
    try:
        yield
    except ValueError as error:
        fault = f"{place}: {first_cause(error) if isinstance(error, ValidationError) else error}"
        if not on_fault:
            raise GroundrayError(fault) from None
        on_fault(fault)


def describe_fault(fault: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in fault["loc"])
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause


def last_line(error: BaseException) -> str:
    """The cause alone, of an error that Ray has wrapped in another process's traceback."""
    line = (str(error).strip().splitlines() or [type(error).__name__])[-1]
    return line.removeprefix(f"{__name__}.{GroundrayError.__name__}: ")
