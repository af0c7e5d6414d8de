"""WeChat's entry to DSTC9 (Li et al., 2021)."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from groundray.config import DecodingConfig
from groundray.decoding.causal import Causal
from groundray.decoding.gpt2_adapter import Gpt2Adapter
from groundray.dialogue import Turn
from groundray.generative.evaluator import CoherenceObjective
from groundray.generative.flow import FlowObjective, ShiftedObjective, planning_model, plans
from groundray.networks.pretrained import load_gpt2
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen
from groundray.pipeline import ReplyWriter
from groundray.systems.base import Step, Train
from groundray.systems.dialogpt import SAMPLING, Decoder, DecoderConfig

_CASCADE = {"safety": True, "coherent": 10, "consistent": True, "final_ranker": True}


class WechatConfig(DecoderConfig):
    planning: bool = True
    topic_shifts: float = Field(0.2, ge=0, le=1)
    decoding: DecodingConfig = SAMPLING.override(_CASCADE | {"top_p": 0.9, "temperature": 0.7})


class WechatDpm(Decoder[WechatConfig]):
    name = "wechat-dpm"
    defaults = WechatConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config, network, seed = self.config, self.config.generator, self.config.training.seed
        kind = FlowObjective if config.planning else ShiftedObjective
        writing = self.generator_step(
            kind(network, share=config.topic_shifts, seed=seed), train, valid
        )
        judging = Train("coherence", CoherenceObjective(network, seed), network, train, valid)
        return [self.selector_step(), writing, *[judging] * len(self.own_rerankers())]

    def own_rerankers(self) -> list[str]:
        return [] if self.config.rerankers.coherence else ["coherence"]

    def writer(self) -> ReplyWriter:
        if not self.config.planning:
            return super().writer()
        folder, hardware = self.part("generator"), self.hardware()
        network, tokens = planning_model(load_gpt2(folder)).restore(folder), Tokens(folder)
        planner = partial(plans, Frozen(hardware).module(network.heads), tokens.end)
        adapter = Gpt2Adapter(network.lm, tokens.end, hardware, planner=planner)
        room = self.config.generator.max_tokens
        return self.plain_writer(Causal(network.lm, tokens, adapter, hardware, room))
