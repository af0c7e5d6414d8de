"""The one error that users are meant to read."""

from pydantic import ValidationError


class GroundrayError(Exception):
    """Bad input or a failed run, described in one line."""


def first_cause(error: ValidationError) -> str:
    """The first fault that pydantic found, as `field: cause`."""
    fault = error.errors(include_url=False)[0]
    place = ".".join(str(part) for part in fault["loc"])
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
