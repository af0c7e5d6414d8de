"""What a system is: a config, resumable training steps, two stages and a flow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from groundray.config import NetworkConfig, SystemConfig
from groundray.dialogue import Reply, Turn
from groundray.errors import GroundrayError
from groundray.hardware import Hardware, detect
from groundray.pipeline import retrieve_then_generate
from groundray.stages import Generator, Objective, Ports, Retriever

Config = TypeVar("Config", bound=SystemConfig)


@dataclass(frozen=True)
class Train:
    """Fit a network with the training loop, into the model's folder `name`."""

    name: str
    objective: Objective
    config: NetworkConfig
    train: Sequence[Turn]
    valid: Sequence[Turn]


@dataclass(frozen=True)
class Derive:
    """Fill the model's folder `name` in any other way. `write` is given that folder."""

    name: str
    write: Callable[[Path], None]


Step = Train | Derive


class System(ABC, Generic[Config]):
    """Holds no weights, so it is cheap to send to workers and replicas, which load their stage."""

    name: ClassVar[str]
    defaults: ClassVar[Any]

    def __init__(self, config: Config, folder: Path | None = None) -> None:
        self.config = config
        self.folder = folder  # None until it is trained

    @abstractmethod
    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        """Raises if the turns lack what it needs. A step may read what earlier ones wrote."""

    @abstractmethod
    def retriever(self) -> Retriever: ...

    @abstractmethod
    def generator(self) -> Generator: ...

    async def respond(self, turns: Sequence[Turn], ports: Ports) -> list[Reply]:
        return await retrieve_then_generate(turns, ports)

    def persona_threshold(self) -> float | None:
        """The score that a persona must pass, for systems that have one."""
        return None

    def override(self, overrides: Mapping[str, Any]) -> Self:
        return type(self)(self.config.override(overrides), self.folder)

    def hardware(self) -> Hardware:
        return detect(self.config.device, self.config.exact)

    def part(self, name: str) -> Path:
        if self.folder is None:
            raise GroundrayError(
                f"{self.name!r} is a system, not a trained model, and has no {name}: "
                f"run `groundray train {self.name}` first"
            )
        return self.folder / name
