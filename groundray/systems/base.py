"""What a system is: a config, resumable training steps, two stages and a flow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

from groundray.authoring.author import Author
from groundray.authoring.cascade import Cascade, needed_bases
from groundray.config import BaseConfig, NetworkConfig, SystemConfig
from groundray.decoding.prompts import Layout
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Reply, Turn
from groundray.errors import GroundrayError
from groundray.hardware import Hardware, detect, settle_memory
from groundray.locations import Location, location
from groundray.matching.encoder import Encoder
from groundray.matching.first_stage import Shortlisted
from groundray.networks.pretrained import locate
from groundray.pipeline import Quoter, ReplyWriter, retrieve_then_generate
from groundray.reranking.entailment import Entailment
from groundray.reranking.reader import Reader
from groundray.reranking.reading import THRESHOLD, Checked
from groundray.reranking.support import Support
from groundray.retrieval.index.layout import read_index_manifest
from groundray.retrieval.index.search import PassageIndex
from groundray.retrieval.indexed import Indexed
from groundray.stages import Generator, Objective, Ports, Retriever
from groundray.storage import fetch, fetch_part
from groundray.systems import open_model


@dataclass(frozen=True)
class Train:
    """Fit a network with the training loop, into the model's folder `name`."""

    name: str
    objective: Objective
    config: NetworkConfig
    train: Sequence[Turn]
    valid: Sequence[Turn]
    late: bool = False  # whether its examples are made with what an earlier step wrote


@dataclass(frozen=True)
class Derive:
    """Fill the model's folder `name` in any other way. `write` is given that folder."""

    name: str
    write: Callable[[Path], None]


Step = Train | Derive


def require_passages(system: str, turns: Sequence[Turn]) -> None:
    if not any(turn.knowledge for turn in turns):
        raise GroundrayError(
            f"{system} learns to answer from passages, and no training turn has `knowledge`. "
            "Give --index with an index of your documents, or train a system that needs none, "
            "such as poly-encoder"
        )


@runtime_checkable
class Encoding(Protocol):
    """A system that has a first stage to lend."""

    def encoder(self) -> Encoder: ...


class System[Config: SystemConfig](ABC):
    """Holds no weights, so it is cheap to send to workers and replicas, which load their stage."""

    name: ClassVar[str]
    defaults: ClassVar[Any]
    needs_training: ClassVar[bool] = True
    ranks: ClassVar[bool] = False  # whether it orders a turn's `candidates`
    chats: ClassVar[bool] = False  # whether `evaluate` gives its perplexity unasked
    # How models and runs that were stored before a setting existed behave, if not as its default.
    implied: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, config: Config, folder: Location | None = None) -> None:
        self.config = config
        self.folder = folder  # None until it is trained
        self.finished_parts: Location | None = None  # where other nodes find them during training

    @abstractmethod
    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        """Raises if the turns lack what it needs. A step may read what earlier ones wrote."""

    @abstractmethod
    def selector(self) -> Retriever:
        """Chooses among a turn's own passages and personas."""

    @abstractmethod
    def writer(self) -> Generator: ...

    def retriever(self) -> Retriever:
        retriever = self.checked(self.searcher(self.passage_index()))
        settle_memory()
        return retriever

    def searcher(self, index: PassageIndex | None) -> Retriever:
        selector, first = self.selector(), self.config.first_stage
        if model := self._first_stage():
            selector = Shortlisted(selector, model.encoder(), first.passages)
        return Indexed(selector, index, wide=bool(first.model))

    def passage_index(self) -> PassageIndex | None:
        index = self.config.index
        return PassageIndex(location(index), self.hardware()) if index else None

    def _first_stage(self) -> Encoding | None:
        if not (path := self.config.first_stage.model):
            return None
        model = open_model(path, {"device": self.config.device, "exact": self.config.exact})
        if not isinstance(model, Encoding):
            raise GroundrayError(f"first_stage.model is a {model.name}; give a poly-encoder")
        return model

    def checked(self, retriever: Retriever) -> Retriever:
        if not self.config.checks:
            return retriever
        return Checked(retriever, self.reader(), self.config.reader, self.familiar_threshold())

    def reader(self) -> Reader:
        return Reader(self.config.reader.base, self.config.reader.max_tokens, self.hardware())

    def generator(self) -> Generator:
        writer = Quoter(self.config.replies) if self.config.replies.quote_only else self.writer()
        settle_memory()
        return writer

    def seq2seq_writer(self, layout: Layout, max_tokens: int, prefix: str = "") -> ReplyWriter:
        model = Seq2Seq(self.part("generator"), self.hardware(), prefix)
        prompter = model.prompter(layout, max_tokens)
        return self.reply_writer(Author(model, prompter, unchecked=not self.config.checks))

    def reply_writer(self, author: Author) -> ReplyWriter:
        config, support = self.config.support, None
        if self.config.checks:
            entailment = Entailment(config.base, config.max_tokens, self.hardware())
            support = Support(entailment, config.threshold)
        return ReplyWriter(author, self.cascade(), support, self.config.replies)

    def cascade(self) -> Cascade:
        given = self.config.rerankers
        own = {n: str(self.part(n)) for n in self.own_rerankers() if not getattr(given, n)}
        return Cascade(given.override(own), self.config.support, self.hardware())

    def own_rerankers(self) -> list[str]:
        """The parts of the model that stand in for the `rerankers` settings of the same names."""
        return []

    def familiar_threshold(self) -> float:
        """The score that a reading must reach on passages like those of the training data."""
        return THRESHOLD

    def prepare(self, replies: bool = True) -> None:
        """Fail now, and download now, what would otherwise happen in a worker or a replica."""
        if replies and self.needs_training:
            self.trained_folder("generator")
        if self.config.index:
            read_index_manifest(location(self.config.index))
        self._first_stage()
        if replies:
            for base in needed_bases(self.config, self.own_rerankers()):
                locate(base)
        for base in self.outside_bases():
            locate(base)

    def outside_bases(self) -> list[str]:
        """The pre-trained networks in use that the model's folder does not hold."""
        outside = self.bases().keys() if self.folder is None else ("reader", "support")
        return [base for name, base in self.bases().items() if name in outside]

    def bases(self) -> dict[str, str]:
        """The pre-trained networks in use, by their section of the config."""
        checks = self.config.checks
        used = {"reader": checks, "support": checks and self.needs_training and not self.ranks}
        return {
            name: part.base
            for name, part in self.config
            if isinstance(part, BaseConfig) and used.get(name, True)
        }

    async def respond(self, turns: Sequence[Turn], ports: Ports) -> list[Reply]:
        return await retrieve_then_generate(turns, ports)

    def persona_threshold(self) -> float | None:
        """The score that a persona must pass, for systems that have one."""
        return None

    def stored_config(self) -> Config:
        """What a trained model keeps of its settings."""
        return self.config

    def override(self, overrides: Mapping[str, Any]) -> Self:
        return type(self)(self.config.override(overrides), self.folder)

    def hardware(self) -> Hardware:
        return detect(self.config.device, self.config.exact)

    def part(self, name: str) -> Path:
        """On this machine, to which a remote model's part is fetched."""
        part = fetch_part(self.trained_folder(name), name)
        return (
            fetch(self.finished_parts / name) if self.finished_parts and not part.exists() else part
        )

    def trained_folder(self, wanted: str) -> Location:
        if self.folder is None:
            raise GroundrayError(
                f"{self.name!r} is a system, not a trained model, and has no {wanted}: "
                f"run `groundray train {self.name}` first"
            )
        return self.folder
