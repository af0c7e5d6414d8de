"""Settings that are checked, changed by dotted keys, and read from YAML."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def override(self, overrides: Mapping[str, Any]) -> Self:
        """A copy with some settings changed. Keys are dotted, nested, or a mix of both."""
        values = self.model_dump()
        for key, value in flatten(overrides):
            section, name = self._locate(values, key)
            section[name] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise GroundrayError(f"bad setting {first_cause(error)}") from None

    def _locate(self, values: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
        settings: Any = self
        *sections, name = key.split(".")
        for part in sections:
            settings = getattr(settings, part, None)
            if not isinstance(settings, Settings | dict):
                raise self._unknown(key)
            if isinstance(settings, dict):  # free-form: any key below it is allowed
                for deeper in sections[sections.index(part) :]:
                    values = values.setdefault(deeper, {})
                return values, name
            values = values[part]
        if name not in values:
            raise self._unknown(key)
        return values, name

    def _unknown(self, key: str) -> GroundrayError:
        close = get_close_matches(key, dict(flatten(self.model_dump())), 1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        return GroundrayError(f"unknown setting {key!r}{hint}")


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def read_yaml(path: Location) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise GroundrayError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise GroundrayError(f"{path}: expected settings, as `key: value` lines")
    return values
