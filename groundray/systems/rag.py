"""RAG and FiD, as Shuster et al. (2021) adapt them to dialogue."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from groundray.config import DecodingConfig
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import Layout, chat_fields
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Turn
from groundray.hybrid.augmented import AugmentedObjective, Design
from groundray.hybrid.finders import FinderConfig
from groundray.hybrid.finding import Drafter, Finding, SecondRound
from groundray.hybrid.marginals import RagScheme
from groundray.hybrid.mixing import Mixing, most_pieces
from groundray.pipeline import ReplyWriter
from groundray.retrieval.index.search import PassageIndex
from groundray.retrieval.indexed import Indexed, shortlist, with_hits
from groundray.stages import Retriever
from groundray.systems.base import Step, Train
from groundray.systems.chatting import ChatConfig, Chatting


class FidConfig(ChatConfig):
    documents: int = Field(5, ge=0, le=32)
    # What the generator reads again with each passage. The retriever reads both in any case.
    history: int = Field(2, ge=0)
    personas: bool = True
    retriever: FinderConfig = FinderConfig()
    decoding: DecodingConfig = DecodingConfig(beam_size=3, max_length=64, no_repeat_ngram_size=3)

    def design(self) -> Design:
        return Design("fusion", self.documents, 0, self.retriever)


class RagConfig(FidConfig):
    scheme: RagScheme = "token"
    turns_apart: int = Field(1, ge=1, le=8)
    second_round: Literal["none", "same", "separate"] = "none"

    def design(self) -> Design:
        return Design(self.scheme, self.documents, self.turns_apart, self.retriever)

    @model_validator(mode="after")
    def _check_rounds(self) -> Self:
        if self.second_round != "none" and self.scheme.startswith("turn-"):
            raise ValueError("a second_round searches with one draft, so its scheme has no turns")
        return self


class Augmented[Config: FidConfig](Chatting[Config]):
    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        return [self.first_step("generator", train, valid)]

    def first_step(self, name: str, train: Sequence[Turn], valid: Sequence[Turn]) -> Step:
        objective = AugmentedObjective(self.writing(), self.config.design(), self.with_passages)
        return Train(name, objective, self.config.generator, train, valid)

    def writing(self) -> ReplyObjective:
        return ReplyObjective(self.config.generator, self.layout(), reply_prefix=" ")

    def layout(self) -> Layout:
        return partial(chat_fields, personas=self.config.personas, history=self.config.history)

    def with_passages(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        """In training, the index's own search gives a turn without passages its shortlist."""
        index, count = self.passage_index(), self.config.retriever.shortlist
        return [[with_hits(turn, shortlist(index, turn, count))] for turn in turns]

    def bases(self) -> dict[str, str]:
        bases = super().bases()
        del bases["general"]
        return bases

    def selector(self, part: str = "generator") -> Retriever:
        return Finding(self.part(part), self.config.design(), self.hardware())

    def writer(self) -> ReplyWriter:
        return self.reply_writer(self.author("generator"))

    def author(self, part: str) -> Mixing:
        design = self.config.design()
        model = Seq2Seq(self.part(part), self.hardware(), " ", most_pieces(design))
        prompter = model.prompter(self.layout(), self.config.generator.max_tokens, lenient=True)
        return Mixing(model, prompter, design)


class Fid(Augmented[FidConfig]):
    name = "fid"
    defaults = FidConfig()


class Rag(Augmented[RagConfig]):
    name = "rag"
    defaults = RagConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config = self.config
        if config.second_round == "none":
            return super().steps(train, valid)
        start = partial(self.part, "first") if config.second_round == "same" else None
        objective = AugmentedObjective(self.writing(), config.design(), self._with_drafts, start)
        second = Train("generator", objective, config.generator, train, valid, late=True)
        return [self.first_step("first", train, valid), second]

    def _with_drafts(self, turns: Sequence[Turn]) -> list[list[Turn]]:
        second = self.with_passages(self._drafter("first", self.passage_index())(turns))
        if self.config.second_round == "separate":
            return second
        return [a + b for a, b in zip(self.with_passages(turns), second, strict=True)]

    def _drafter(self, part: str, index: PassageIndex | None) -> Drafter:
        writer = ReplyWriter(self.author(part), self.cascade(), None, self.config.replies)
        return Drafter(Indexed(self.selector(part), index), writer, self.config.decoding)

    def searcher(self, index: PassageIndex | None) -> Retriever:
        if (rounds := self.config.second_round) == "none":
            return super().searcher(index)
        drafter = self._drafter("generator" if rounds == "same" else "first", index)
        return SecondRound(drafter, super().searcher(index))
