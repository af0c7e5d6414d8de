"""Policy-driven generation (Hedayatnia et al., 2020)."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from groundray.authoring.author import Author
from groundray.config import DecodingConfig, NetworkConfig
from groundray.data.acts import acts_by_punctuation, labelled_act
from groundray.data.sets.daily import ACTS
from groundray.decoding.objective import ReplyObjective
from groundray.decoding.prompts import chat_fields, with_all_personas
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.hybrid.plans import Policy
from groundray.hybrid.realising import Realising, SentenceObjective
from groundray.networks.classifier import LabelObjective
from groundray.pipeline import ReplyWriter
from groundray.progress import console
from groundray.systems.base import Step, Train
from groundray.systems.chatting import ChatConfig, Chatting, label_step, other_data
from groundray.systems.plain import SMALL_ENCODER


class PlannedConfig(ChatConfig):
    policy: Policy | Literal["none"] = "knowledge-dependent"
    acts: str | None = None  # DailyDialog, or other turns whose `kind` is their reply's act
    knowledge_threshold: float = Field(0.2, gt=0, le=1)
    tagger: NetworkConfig = SMALL_ENCODER
    decoding: DecodingConfig = DecodingConfig(
        beam_size=4, min_length=3, max_length=80, no_repeat_ngram_size=3, block_context=True
    )


class PdNrg(Chatting[PlannedConfig]):
    name = "pd-nrg"
    defaults = PlannedConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config, generator = self.config, self.config.generator
        reading = generator, chat_fields, with_all_personas, " ", True
        if config.policy == "none":
            whole = Train("generator", ReplyObjective(*reading), generator, train, valid)
            return [self.selector_step(), whole]
        tagger = partial(self.classifier, "tagger", config.tagger)
        writing = SentenceObjective(*reading, tagger=tagger, threshold=config.knowledge_threshold)
        return [
            self.selector_step(),
            self._tagging(*other_data(config.acts, train, valid)),
            Train("generator", writing, generator, train, valid, late=True),
        ]

    def _tagging(self, train: Sequence[Turn], valid: Sequence[Turn]) -> Step:
        labelled = labelled_act
        if not any(map(labelled, train)):
            if self.config.acts:
                raise GroundrayError(f"acts: no turn's kind is one of {', '.join(ACTS)}")
            console.print(
                "no turn has an act, so only questions are told from statements; see `acts`"
            )
            labelled = acts_by_punctuation
        return label_step(
            "tagger", LabelObjective(self.config.tagger, ACTS, labelled), train, valid
        )

    def writer(self) -> ReplyWriter:
        config, model = self.config, Seq2Seq(self.part("generator"), self.hardware(), " ")
        prompter = model.prompter(chat_fields, config.generator.max_tokens, lenient=True)
        if config.policy == "none":
            return self.reply_writer(Author(model, prompter))
        tagger, threshold = self.classifier("tagger", config.tagger), config.knowledge_threshold
        return self.reply_writer(Realising(model, prompter, tagger, config.policy, threshold))
