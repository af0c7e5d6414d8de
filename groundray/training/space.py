"""Which decoding settings a sweep tries."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from groundray.config import RERANKING, DecodingConfig
from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location
from groundray.settings import Settings, read_yaml

_SAMPLING = {"samples", "temperature", "top_k", "top_p", "seed"}
_CONSENSUS = {"passage_weight", "splice_tokens"}
_SHAREABLE = {"min_length", "max_length", *RERANKING}
_IGNORED_BY = {
    "beam": _SAMPLING | _CONSENSUS,
    "greedy": _SAMPLING | _CONSENSUS | {"beam_size", "alpha"},
    "sample": _CONSENSUS | {"beam_size"},
    "consensus": set(),
}


class Space(Settings):
    """Every combination within each grid. What a grid leaves out stays as the model has it."""

    metric: Literal["bleu", "corpus_bleu", "chrf", "rouge_l", "facts"] = "bleu"
    grids: list[dict[str, list[Any]]] = Field(
        min_length=1,
        default=[
            {
                "strategy": ["beam"],
                "beam_size": [4, 10],
                "min_length": [5, 15],
                "max_length": [40, 80],
                "alpha": [0.6, 1.0],
            },
            {"strategy": ["sample"], "samples": [1], "top_p": [0.5, 0.9]},
            {"passage_weight": [0, 0.1, 0.3]},  # tried only by a model that uses consensus
        ],
    )

    @field_validator("grids", mode="before")
    @classmethod
    def _single_values_as_lists(cls, grids: Any) -> Any:
        if not isinstance(grids, list) or not all(isinstance(grid, dict) for grid in grids):
            return grids
        return [
            {
                str(key).removeprefix("decoding."): value if isinstance(value, list) else [value]
                for key, value in grid.items()
            }
            for grid in grids
        ]

    def settings(self, current: DecodingConfig) -> list[DecodingConfig]:
        """The current settings come first, so that a sweep never makes a model worse."""
        distinct = {_effect(current): current}
        for grid in self.grids:
            combinations = [dict(zip(grid, row, strict=True)) for row in product(*grid.values())]
            possible = [c for c in combinations if not _lengths_cross(dict(current) | c)]
            if not possible:
                raise GroundrayError(f"the grid {grid} allows no setting")
            for combination in possible:
                settings = current.override(combination)
                distinct.setdefault(_effect(settings), settings)
        return list(distinct.values())


def _lengths_cross(values: dict[str, Any]) -> bool:
    shortest, longest = values["min_length"], values["max_length"]
    return isinstance(shortest, int) and isinstance(longest, int) and shortest > longest


def relevant(settings: DecodingConfig) -> dict[str, Any]:
    """Without the settings that its strategy ignores."""
    return settings.model_dump(exclude=_IGNORED_BY[settings.strategy])


def sharing_groups(settings: Sequence[DecodingConfig]) -> list[list[DecodingConfig]]:
    """Settings that differ only in where a search ends, or in what is made of it."""
    groups: dict[tuple[Any, ...], list[DecodingConfig]] = {}
    for one in settings:
        key = tuple(item for item in _effect(one) if item[0] not in _SHAREABLE)
        groups.setdefault(key, []).append(one)
    return list(groups.values())


def _effect(settings: DecodingConfig) -> tuple[Any, ...]:
    return tuple(relevant(settings).items())


def read_space(path: Location) -> Space:
    values = read_yaml(path)
    if "grids" not in values:  # one grid needs no list around it
        grid = {key: values.pop(key) for key in values.keys() - {"metric"}}
        values |= {"grids": [dict(sorted(grid.items()))]} if grid else {}
    try:
        return Space.model_validate(values)
    except ValidationError as error:
        raise GroundrayError(f"{path}: {first_cause(error)}") from None
