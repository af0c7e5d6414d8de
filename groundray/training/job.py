"""What the driver tells the workers that train one network, and where they leave the results."""

import math
from dataclasses import dataclass
from typing import Any

from groundray.config import NetworkConfig, SystemConfig
from groundray.locations import Location
from groundray.stages import Objective
from groundray.training.checkpoints import Claim, Series
from groundray.training.history import History


@dataclass(frozen=True)
class Job:
    objective: Objective
    network: NetworkConfig
    system: SystemConfig
    examples: Any  # a reference to the training and the validation examples
    folder: Location  # shared by the workers and the driver
    logs: Location | None
    claim: Claim
    device: str
    threads: int = 1

    @property
    def checkpoints(self) -> Series:
        return Series(self.folder / "resume", self.system.training.keep_checkpoints)

    @property
    def exports(self) -> Series:
        """Of each epoch that was the best so far."""
        return Series(self.folder / "exports")

    @property
    def best(self) -> Location:
        return self.exports.latest() or self.folder / "best"  # where release 0.1 put it

    @property
    def history(self) -> History:
        return History(self.folder / "history.jsonl")

    def steps(self, examples: int) -> int:
        planned = self.network.epochs * math.ceil(examples / self.network.batch_size)
        return min(planned, self.system.training.max_steps or planned)
