"""Style-controlled generation (Smith et al., 2020)."""

import json
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field
from safetensors.torch import load_file, save_file

from groundray.authoring.author import Author
from groundray.config import DecodingConfig, NetworkConfig
from groundray.data.acts import acts_by_punctuation
from groundray.decoding.causal import Causal
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.generative.causal import CausalObjective
from groundray.generative.pplm import PplmAdapter, PplmConfig, fit_head, mean_states
from groundray.generative.styles import StyledObjective, Styler, styled_texts
from groundray.hybrid.refining import Blending, retrieved_reply
from groundray.networks.classifier import LabelObjective
from groundray.networks.pretrained import load_gpt2
from groundray.networks.tokens import Tokens
from groundray.pipeline import ReplyWriter
from groundray.progress import console
from groundray.systems.base import Derive, Step, Train
from groundray.systems.chatting import label_step, other_data
from groundray.systems.dialogpt import Decoder, DecoderConfig
from groundray.systems.plain import SMALL_ENCODER

_HEAD, _HEAD_TEXTS = "head.safetensors", 5000


class StyleConfig(DecoderConfig):
    method: Literal["conditioned", "retrieve-and-transfer", "pplm"] = "conditioned"
    styles: str | None = None  # turns with a `style`, for the classifier, if not the training data
    style_of: Literal["reply", "user"] = "reply"
    style_share: float = Field(0.75, ge=0, le=1)
    classifier: NetworkConfig = SMALL_ENCODER.override({"epochs": 2, "learning_rate": 3e-4})
    matcher: NetworkConfig = SMALL_ENCODER
    pplm: PplmConfig = PplmConfig()
    decoding: DecodingConfig = DecodingConfig(
        beam_size=4, min_length=20, max_length=48, no_repeat_ngram_size=3, block_context=True
    )


class Style(Decoder[StyleConfig]):
    name = "style"
    defaults = StyleConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config, labelled = self.config, other_data(self.config.styles, train, valid)
        labelling = self._labelling(labelled[0])
        steps = [self.selector_step(), label_step("classifier", labelling, *labelled)]
        if config.method == "pplm":
            head = Derive("steering", partial(self._fit_head, labelling, labelled[0]))
            return [
                *steps,
                self.generator_step(CausalObjective(config.generator), train, valid),
                head,
            ]
        retrieve = None
        if config.method == "retrieve-and-transfer":
            poly = self.poly_encoder(config.matcher)
            steps += poly.matcher_steps("", train, valid, train)
            retrieve = Blending(poly.matcher, 0, config.training.seed)
        writing = StyledObjective(
            config.generator,
            classifier=partial(self.classifier, "classifier", config.classifier),
            share=config.style_share,
            both_sides=config.style_of == "user",
            seed=config.training.seed,
            retrieve=retrieve,
        )
        return [*steps, Train("generator", writing, config.generator, train, valid, late=True)]

    def _labelling(self, turns: Sequence[Turn]) -> LabelObjective:
        texts = partial(styled_texts, self.config.style_of == "user")
        styles = sorted({style for turn in turns for _, style in texts(turn)})
        if not styles and not self.config.styles:
            console.print("no turn has a style, so the styles are `inform` and `question`")
            return LabelObjective(
                self.config.classifier, ["inform", "question"], acts_by_punctuation
            )
        if len(styles) < 2:
            raise GroundrayError(f"the classifier needs turns of two styles, and has {styles}")
        return LabelObjective(self.config.classifier, styles, texts)

    def _fit_head(self, labelling: LabelObjective, turns: Sequence[Turn], folder: Path) -> None:
        chance, part = random.Random(self.config.training.seed), self.part("generator")
        some = chance.sample(range(len(turns)), min(_HEAD_TEXTS, len(turns)))
        texts, styles = zip(
            *(pair for i in some for pair in labelling.labelled(turns[i])), strict=True
        )
        means = mean_states(load_gpt2(part), Tokens(part), texts, self.hardware())
        labels = [labelling.labels.index(style) for style in styles]
        save_file(fit_head(means, labels, len(labelling.labels)), folder / _HEAD)

    def styles(self) -> list[str]:
        labels = json.loads((self.part("classifier") / "config.json").read_bytes())["id2label"]
        return [labels[str(number)] for number in range(len(labels))]

    def writer(self) -> ReplyWriter:
        config, retrieve = self.config, None
        model = self._steered() if config.method == "pplm" else self.causal()
        if config.method == "retrieve-and-transfer":
            retrieve = partial(retrieved_reply, self.poly_encoder(config.matcher).matcher())
        styler = Styler(self.joiner(model), self.styles(), config.method == "pplm", retrieve)
        return self.reply_writer(Author(model, styler))

    def _steered(self) -> Causal:
        folder, config, hardware = self.part("generator"), self.config, self.hardware()
        lm, tokens, head = (
            load_gpt2(folder),
            Tokens(folder),
            load_file(self.part("steering") / _HEAD),
        )
        adapter = PplmAdapter(lm, tokens.end, head, config.pplm, hardware)
        return Causal(lm, tokens, adapter, hardware, config.generator.max_tokens, cost=10)
