"""Chirpy Cardinal (Paranjape et al., 2020)."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from groundray.authoring.author import Author
from groundray.config import DecodingConfig
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import chat_fields, with_all_personas
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Turn
from groundray.locations import location
from groundray.pipeline import ReplyWriter
from groundray.retrieval.index.search import PassageIndex
from groundray.socialbot import generators
from groundray.socialbot.facts import Facts
from groundray.socialbot.manager import Manager
from groundray.socialbot.tracking import Tracking
from groundray.socialbot.treelets import Scripted, read_graphs
from groundray.stages import Retriever
from groundray.systems.base import Derive, Step, Train
from groundray.systems.chatting import ChatConfig, Chatting

_FACTS = "facts.json"


class ChirpyConfig(ChatConfig):
    facts: str | None = None  # a file of films, music and opinions, in place of the model's
    seconds: float = Field(5, gt=0)  # of work, for each generator in each turn
    decoding: DecodingConfig = DecodingConfig(strategy="sample", samples=20, max_length=64)


class Chirpy(Chatting[ChirpyConfig]):
    name = "chirpy"
    defaults = ChirpyConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        generator, facts = self.config.generator, self._given() or Facts()

        def keep(folder: Path) -> None:
            (folder / _FACTS).write_text(facts.model_dump_json(), encoding="utf-8")

        writing = ReplyObjective(generator, chat_fields, with_all_personas, " ", lenient=True)
        return [
            self.selector_step(),
            Derive("facts", keep),
            Train("generator", writing, generator, train, valid),
        ]

    def _given(self) -> Facts | None:
        return Facts.read(location(self.config.facts)) if self.config.facts else None

    def _facts(self) -> Facts:
        return self._given() or Facts.model_validate_json(
            (self.part("facts") / _FACTS).read_bytes()
        )

    def stored_config(self) -> ChirpyConfig:
        return self.config.override({"facts": None})  # the model holds them itself

    def prepare(self, replies: bool = True) -> None:
        super().prepare(replies)
        self._given()

    def searcher(self, index: PassageIndex | None) -> Retriever:
        return Tracking(super().searcher(index), index, self._facts())

    def writer(self) -> ReplyWriter:
        return self.reply_writer(self.manager())

    def manager(self) -> Manager:
        config, model = self.config, Seq2Seq(self.part("generator"), self.hardware(), " ")
        neural = Author(model, model.prompter(chat_fields, config.generator.max_tokens, True))
        network, known = generators.Network(neural, config.seconds), self._facts().by_kind()
        responders = [
            generators.Offensive(),
            generators.Manners(partial(getattr, config.replies)),
            *(Scripted(name, graph, known.get(name, {})) for name, graph in read_graphs().items()),
            generators.Wiki(network),
            generators.NeuralChat(network),
            generators.NeuralFallback(network),
        ]
        return Manager(neural, responders, config.seconds)
