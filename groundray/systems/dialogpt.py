"""DialoGPT (Zhang et al., 2019)."""

from collections.abc import Sequence

from groundray.authoring.author import Author
from groundray.config import DecodingConfig, WriterConfig
from groundray.decoding.causal import Causal
from groundray.dialogue import Turn
from groundray.generative.causal import BackwardObjective, CausalObjective, Joiner
from groundray.pipeline import ReplyWriter
from groundray.systems.base import Step, Train
from groundray.systems.chatting import GPT2, ChatConfig, Chatting

SAMPLING = DecodingConfig(
    strategy="sample", samples=20, temperature=1, top_k=40, top_p=1, min_length=2, max_length=48
)


class DecoderConfig(ChatConfig):
    generator: WriterConfig = GPT2
    decoding: DecodingConfig = SAMPLING


class Decoder[Config: DecoderConfig](Chatting[Config]):
    """A system whose generator is a GPT-2."""

    def generator_step(
        self, objective: CausalObjective, train: Sequence[Turn], valid: Sequence[Turn]
    ) -> Step:
        return Train("generator", objective, self.config.generator, train, valid)

    def causal(self, part: str = "generator", open_prompt: bool = False) -> Causal:
        tokens = self.config.generator.max_tokens
        return Causal.load(self.part(part), self.hardware(), tokens, open_prompt)

    def joiner(self, model: Causal) -> Joiner:
        return Joiner(model.tokens, self.config.generator.max_tokens)

    def plain_writer(self, model: Causal) -> ReplyWriter:
        return self.reply_writer(Author(model, self.joiner(model)))

    def writer(self) -> ReplyWriter:
        return self.plain_writer(self.causal())


class DialoGptConfig(DecoderConfig):
    backward: bool = True
    decoding: DecodingConfig = SAMPLING.override({"samples": 16, "top_k": 10, "mmi_weight": 0.5})


class DialoGpt(Decoder[DialoGptConfig]):
    name = "dialogpt"
    defaults = DialoGptConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        generator = self.config.generator
        backward = Train("backward", BackwardObjective(generator), generator, train, valid)
        forward = self.generator_step(CausalObjective(generator), train, valid)
        return [self.selector_step(), forward, *[backward] * self.config.backward]

    def own_rerankers(self) -> list[str]:
        return ["backward"] * self.config.backward
