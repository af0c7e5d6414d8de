"""The trials that a sweep has finished, kept so that an interrupted one resumes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from groundray import storage
from groundray.config import DecodingConfig
from groundray.dialogue import Turn
from groundray.locations import Location
from groundray.progress import console
from groundray.settings import flatten
from groundray.systems.base import System
from groundray.training.identity import describe_turns

Scores = dict[str, float]

_FREE = ("decoding.", "serving.", "training.")  # a trial brings its own decoding


class Scoreboard:
    """It lies in the model's folder, and so goes when another model takes that place."""

    def __init__(self, file: Location, system: System[Any], turns: Sequence[Turn]) -> None:
        settings = flatten(system.config.model_dump(mode="json"))
        self._file = file
        self._sweep = {"format_version": 1, "the data": describe_turns(turns)} | {
            key: value for key, value in settings if not key.startswith(_FREE)
        }
        self._scores: dict[str, Scores] = self._resume() if file.exists() else {}

    def get(self, settings: DecodingConfig) -> Scores:
        """Empty until these settings have been tried."""
        return self._scores.get(settings.model_dump_json(), {})

    def add(self, trials: Mapping[DecodingConfig, Scores]) -> None:
        self._scores |= {one.model_dump_json(): scores for one, scores in trials.items()}
        storage.write_lines(self._file, [json.dumps(self._sweep | {"scores": self._scores})])

    def _resume(self) -> dict[str, Scores]:
        earlier = json.loads(self._file.read_bytes())
        for key, now in self._sweep.items():
            if (was := earlier.get(key)) != now:
                console.print(f"sweep: not resuming, since {key} was {was}, and is now {now}")
                return {}
        console.print(f"sweep: resuming, with {len(earlier['scores'])} settings already scored")
        return dict(earlier["scores"])
