"""DialogBERT (Gu et al., 2020)."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from groundray.authoring.author import Author
from groundray.config import DecodingConfig, WriterConfig
from groundray.dialogue import Turn
from groundray.generative.hierarchy import HierarchyObjective, utterance_prompt
from groundray.generative.whole_prefix import load_language_model
from groundray.networks.dialogbert import DialogBertNetwork
from groundray.networks.pretrained import load_encoder
from groundray.networks.tokens import Tokens
from groundray.pipeline import ReplyWriter
from groundray.systems.base import Step, Train
from groundray.systems.chatting import BART, ChatConfig, Chatting
from groundray.systems.pretrained import EMBEDDER


class DialogBertConfig(ChatConfig):
    # `max_tokens` is of each utterance.
    generator: WriterConfig = BART.override(
        {"base": EMBEDDER.base, "max_tokens": 32, "learning_rate": 5e-4}
    )
    regression_weight: float = Field(1.0, ge=0)
    order_weight: float = Field(1.0, ge=0)
    decoding: DecodingConfig = DecodingConfig(
        strategy="greedy", min_length=2, max_length=40, no_repeat_ngram_size=3
    )


class DialogBert(Chatting[DialogBertConfig]):
    name = "dialogbert"
    defaults = DialogBertConfig()

    def steps(self, train: Sequence[Turn], valid: Sequence[Turn]) -> list[Step]:
        config = self.config
        objective = HierarchyObjective(
            config.generator, config.regression_weight, config.order_weight
        )
        return [self.selector_step(), Train("generator", objective, config.generator, train, valid)]

    def writer(self) -> ReplyWriter:
        folder = self.part("generator")
        # A shape that changes nothing: the weights are in a file of another form.
        network = DialogBertNetwork(partial(load_encoder, folder, {"model_type": "bert"}))
        tokens, longest = Tokens(folder), network.decoder.config.max_position_embeddings
        ends = tokens.before[0], tokens.after[0]
        model = load_language_model(network, folder, ends, longest, self.hardware())
        return self.reply_writer(
            Author(model, partial(utterance_prompt, tokens, self.config.generator.max_tokens))
        )
