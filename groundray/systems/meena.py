"""Meena (Adiwardana et al., 2020)."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from groundray.authoring.author import Author
from groundray.config import DecodingConfig
from groundray.dialogue import Turn
from groundray.generative.causal import CausalObjective, Joiner
from groundray.generative.evolved import EvolvedObjective, learn_vocabulary
from groundray.generative.whole_prefix import load_language_model
from groundray.networks.evolved import Evolved, EvolvedShape
from groundray.networks.tokens import Tokens
from groundray.pipeline import ReplyWriter
from groundray.systems.base import Derive, Step, Train
from groundray.systems.dialogpt import SAMPLING, Decoder, DecoderConfig


class EvolvedConfig(EvolvedShape):
    learning_rate: float = Field(1e-3, gt=0)


class MeenaConfig(DecoderConfig):
    network: Literal["gpt2", "evolved"] = "gpt2"
    evolved: EvolvedConfig = EvolvedConfig()
    decoding: DecodingConfig = SAMPLING.override(
        {"per_token": True, "safety": True, "repeat_words": 5}
    )

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        shape = self.evolved
        if self.network == "evolved" and self.generator.max_tokens > shape.positions:
            raise ValueError("generator.max_tokens exceeds evolved.positions")
        if shape.width % (2 * shape.heads):
            raise ValueError("evolved.width must be a multiple of twice evolved.heads")
        return self


class Meena(Decoder[MeenaConfig]):
    name = "meena"
    defaults = MeenaConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        generator, shape = self.config.generator, self.config.evolved
        if self.config.network == "gpt2":
            return [
                self.selector_step(),
                self.generator_step(CausalObjective(generator), train, valid),
            ]
        objective = EvolvedObjective(shape, generator.max_tokens, partial(self.part, "vocabulary"))
        network = generator.override({"learning_rate": shape.learning_rate})
        return [
            self.selector_step(),
            Derive(
                "vocabulary", partial(learn_vocabulary, generator.base, shape.vocabulary, train)
            ),
            Train("generator", objective, network, train, valid, late=True),
        ]

    def writer(self) -> ReplyWriter:
        if self.config.network == "gpt2":
            return super().writer()
        folder, shape = self.part("generator"), self.config.evolved
        ends = (Tokens(folder).end,) * 2
        model = load_language_model(Evolved(shape), folder, ends, shape.positions, self.hardware())
        return self.reply_writer(
            Author(model, Joiner(model.tokens, self.config.generator.max_tokens))
        )
