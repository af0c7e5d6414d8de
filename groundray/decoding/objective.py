"""What the generator is trained to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import GenerationConfig

from groundray.config import NetworkConfig
from groundray.decoding.prompts import Layout, Prompter
from groundray.dialogue import Grounding, Turn
from groundray.networks import pretrained
from groundray.networks.bart import Bart
from groundray.networks.layers import Packing
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Live
from groundray.stages import Example


@dataclass(frozen=True)
class ReplyObjective:
    """Write the reply, given its grounding."""

    config: NetworkConfig
    layout: Layout
    grounding: Callable[[Turn], Grounding] = Grounding.labelled
    # With a space before it, a reply's first word is the same tokens as within the passage.
    reply_prefix: str = ""

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        turns = [turn for turn in turns if turn.reply]
        tokens = Tokens(self.config.base)
        prompter = Prompter(tokens, self.layout, self.config.max_tokens)
        replies = tokens.encode([self.reply_prefix + (turn.reply or "").strip() for turn in turns])
        examples = []
        for turn, reply in zip(turns, replies, strict=True):
            source = prompter(turn, self.grounding(turn)).ids
            target = (tokens.before + reply + tokens.after)[: self.config.max_tokens]
            examples.append(Example((source, target), len(source), len(target)))
        return examples

    def build(self) -> nn.Module:
        network: nn.Module = pretrained.load_seq2seq(self.config.base)
        return network

    def loss(self, network: Any, inputs: Sequence[tuple[list[int], list[int]]]) -> Tensor:
        sources, targets = zip(*inputs, strict=True)
        prefixes = [[network.config.decoder_start_token_id, *target[:-1]] for target in targets]
        if network.config.model_type == "bart":
            states = Bart(network, Live(network.training)).states(sources, prefixes)
            logits, bias = network.lm_head(states), network.final_logits_bias
            logits = logits + bias if bias.any() else logits
        else:
            source, prefix = Packing(sources, network.device), Packing(prefixes, network.device)
            padded = network(
                input_ids=source.spread(source.ids),
                attention_mask=source.present,
                decoder_input_ids=prefix.spread(prefix.ids),
                use_cache=False,
            ).logits
            logits = prefix.pack(padded)
        labels = torch.tensor(list(chain(*targets)), device=logits.device)
        return functional.cross_entropy(logits.float(), labels, reduction="sum")

    def export(self, network: Any, folder: Path) -> None:
        # bart-base brings 4 beams and 3-gram blocking, which no caller of this model asked for.
        tokens = Tokens(self.config.base)
        network.generation_config = GenerationConfig(
            decoder_start_token_id=network.config.decoder_start_token_id,
            bos_token_id=getattr(network.config, "bos_token_id", None),
            forced_bos_token_id=next(iter(tokens.before), None),
            eos_token_id=network.config.eos_token_id,
            pad_token_id=tokens.pad,
        )
        pretrained.save(network, self.config.base, folder)
