"""All that decides a run's weights, so that it is resumed only as it was begun."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from groundray.dialogue import Turn
from groundray.settings import Settings, flatten
from groundray.systems.base import System

# Settings that a resumed run may change, since the weights do not depend on them.
_FREE = (
    "decoding.",
    "first_stage.",
    "serving.",
    "replies.",
    "rerankers.",
    "training.checkpoint_",
    "training.cpus_per_worker",
    "training.keep_checkpoints",
    "training.max_restarts",
    "training.tensorboard",
    "training.tracker",
)
# And those on which they depend only through rounding and dropout.
_LAYOUT = ("training.workers", "training.zero_stage")
_PLACEMENT = ("training.gpus_per_worker", "training.rendezvous")


class Identity:
    def __init__(self, system: System[Any], train: Sequence[Turn], valid: Sequence[Turn]) -> None:
        self._defaults = _settings(system.defaults.override(system.implied))
        self.values = {
            "the system": system.name,
            "the training data": describe_turns(train),
            "the validation data": describe_turns(valid),
            **_settings(system.config),
        }

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.values).encode()).hexdigest()[:8]

    def change(self, earlier: dict[str, Any], elastic: bool) -> str | None:
        """The differences from `earlier`, which may lack the settings that are newer than it."""
        earlier, changes = self._defaults | earlier, []
        for key in self.values | earlier:
            was, now = earlier.get(key), self.values.get(key)
            if was != now and key not in _PLACEMENT and not (elastic and key in _LAYOUT):
                hint = " (resume it once as it was, to convert it)" if key in _LAYOUT else ""
                changes.append(f"{key} was {was}, and is now {now}{hint}")
                if key == "the system":  # whose settings are all different
                    break
        return "; ".join(changes) or None


def _settings(config: Settings) -> dict[str, Any]:
    settings = flatten(config.model_dump(mode="json"))
    return {key: value for key, value in settings if not key.startswith(_FREE)}


def describe_turns(turns: Sequence[Turn]) -> str:
    digest = hashlib.sha256()
    for turn in turns:
        digest.update(turn.model_dump_json(exclude_defaults=True).encode())
    return f"{len(turns)} turns with checksum {digest.hexdigest()[:12]}"
