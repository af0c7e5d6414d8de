"""PLATO-2 (Bao et al., 2020)."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from groundray.config import DecodingConfig
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.generative.causal import CausalObjective
from groundray.generative.evaluator import CoherenceObjective
from groundray.generative.latent import EachAct, LatentObjective
from groundray.pipeline import ReplyWriter
from groundray.systems.base import Step, Train
from groundray.systems.dialogpt import SAMPLING, Decoder, DecoderConfig


class PlatoConfig(DecoderConfig):
    latent_acts: int = Field(20, ge=0, le=256)  # 0: the first stage alone
    decoding: DecodingConfig = SAMPLING.override({"samples": 1, "top_k": 10, "coherent": 1})


class Plato2(Decoder[PlatoConfig]):
    name = "plato2"
    defaults = PlatoConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config, start = self.config, partial(self.part, "generator")
        network, acts = config.generator, config.latent_acts
        latent = Train(
            "latent", LatentObjective(network, start=start, acts=acts), network, train, valid
        )
        judging = CoherenceObjective(network, config.training.seed, start)
        return [
            self.selector_step(),
            self.generator_step(CausalObjective(network, open_prompt=True), train, valid),
            *[latent] * bool(acts),
            Train("coherence", judging, network, train, valid),
        ]

    def own_rerankers(self) -> list[str]:
        return ["coherence"]

    def writer(self) -> ReplyWriter:
        if not (count := self.config.latent_acts):
            return self.plain_writer(self.causal(open_prompt=True))
        model = self.causal("latent", open_prompt=True)
        acts = range(model.tokens.size + 1, model.vocabulary)
        if count > len(acts):
            raise GroundrayError(f"latent_acts is {count}, and the model learnt {len(acts)}")
        return self.reply_writer(EachAct(model, self.joiner(model), acts[-count:]))
