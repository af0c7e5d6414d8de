"""The Recipes of Roller et al. (2020)."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from groundray.authoring.scripts import Ask, ask_all
from groundray.config import DecodingConfig, NetworkConfig
from groundray.data.spool import Subset
from groundray.decoding.prompts import Layout, Prompt, chat_fields, with_all_personas
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Turn
from groundray.hybrid import blender
from groundray.hybrid.refining import Blending
from groundray.hybrid.unlikelihood import UnlikelihoodObjective
from groundray.matching.first_stage import Shortlisted
from groundray.networks.classifier import LabelObjective
from groundray.pipeline import ReplyWriter
from groundray.settings import Settings
from groundray.stages import Retriever
from groundray.systems.base import Step, Train
from groundray.systems.chatting import ChatConfig, Chatting, label_step
from groundray.systems.plain import SMALL_ENCODER


class UnlikelihoodConfig(Settings):
    weight: float = Field(0.25, ge=0)
    turns: int = Field(1000, ge=1)
    learning_rate: float = Field(3e-5, gt=0)


class BlenderConfig(ChatConfig):
    refine: Literal["none", "replies", "knowledge"] = "none"
    true_share: float = Field(0.5, ge=0, le=1)
    length: Literal["minimum", "predicted"] = "minimum"
    unlikelihood: UnlikelihoodConfig = UnlikelihoodConfig()
    matcher: NetworkConfig = SMALL_ENCODER
    classifier: NetworkConfig = SMALL_ENCODER
    decoding: DecodingConfig = DecodingConfig(
        min_length=20, max_length=64, no_repeat_ngram_size=3, block_context=True
    )


class Blender(Chatting[BlenderConfig]):
    name = "blender"
    defaults = BlenderConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config, steps, blending = self.config, [self.selector_step()], None
        if config.length == "predicted":
            lengths = LabelObjective(config.classifier, blender.LENGTHS, blender.length_label)
            steps.append(label_step("length", lengths, train, valid))
        if config.refine == "knowledge":
            needs = LabelObjective(config.classifier, blender.NEEDS, blender.need_label)
            ranker = self.poly_encoder(config.matcher, "knowledge").matcher_step("", train, valid)
            steps += [label_step("needs", needs, train, valid), ranker]
        if config.refine == "replies":
            poly = self.poly_encoder(config.matcher)
            steps += poly.matcher_steps("", train, valid, train)
            blending = Blending(poly.matcher, config.true_share, config.training.seed)
        writing = blender.RefiningObjective(
            config.generator, self._layout(), with_all_personas, " ", True, retrieve=blending
        )
        steps.append(Train("generator", writing, config.generator, train, valid, bool(blending)))
        if config.unlikelihood.weight:
            steps.append(self._unlikelihood(writing, train))
        return steps

    def _unlikelihood(self, writing: blender.RefiningObjective, train: Sequence[Turn]) -> Step:
        own, chance = self.config.unlikelihood, random.Random(self.config.training.seed)
        some = Subset(train, sorted(chance.sample(range(len(train)), min(own.turns, len(train)))))
        start = partial(self.part, "generator")
        objective = UnlikelihoodObjective(writing, start, self._own_replies, own.weight)
        network = writing.config.override({"epochs": 1, "learning_rate": own.learning_rate})
        return Train("unlikelihood", objective, network, some, [], late=True)

    def _own_replies(self, sources: Sequence[list[int]]) -> list[Sequence[int]]:
        model = Seq2Seq(self.part("generator"), self.hardware())
        greedy = self.config.decoding.override({"strategy": "greedy", "no_repeat_ngram_size": 0})
        return [one[0].ids for one in ask_all([Ask(model, Prompt(ids), greedy) for ids in sources])]

    def _layout(self) -> Layout:
        return partial(chat_fields, passages=self.config.refine == "knowledge")

    def selector(self) -> Retriever:
        if self.config.refine != "knowledge":
            return super().selector()
        return Shortlisted(super().selector(), self.poly_encoder(self.config.matcher).encoder(), 1)

    def writer(self) -> ReplyWriter:
        config, load = self.config, partial(self.classifier, config=self.config.classifier)
        aids = blender.Aids(
            self.poly_encoder(config.matcher).matcher() if config.refine == "replies" else None,
            load("needs") if config.refine == "knowledge" else None,
            load("length") if config.length == "predicted" else None,
        )
        part = self.part("unlikelihood" if config.unlikelihood.weight else "generator")
        model = Seq2Seq(part, self.hardware(), " ")
        prompter = model.prompter(self._layout(), config.generator.max_tokens, lenient=True)
        return self.reply_writer(blender.Blended(model, prompter, aids))
