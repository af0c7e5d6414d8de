"""Any transformers encoder-decoder on sequences laid end to end. BART takes its own faster path."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from groundray.networks.bart import Bart
from groundray.networks.layers import Packing, Parts, packings
from groundray.networks.weights import Live

Sequences = Sequence[Sequence[int]]


def encoder_states(model: Any, sources: Sequences, parts: Parts = ()) -> tuple[Tensor, Packing]:
    apart, whole = packings(sources, parts, model.device)
    encoded = model.get_encoder()(input_ids=apart.spread(apart.ids), attention_mask=apart.present)
    return apart.pack(encoded.last_hidden_state), whole


def token_log_probs(
    model: Any, sources: Sequences, targets: Sequences, parts: Parts = ()
) -> Tensor:
    """Of every token of the targets, end to end."""
    prefixes = [[model.config.decoder_start_token_id, *target[:-1]] for target in targets]
    if model.config.model_type == "bart":
        states = Bart(model, Live(model.training)).states(sources, prefixes, parts)
        logits, bias = model.lm_head(states), model.final_logits_bias
        return log_probs_of(logits + bias if bias.any() else logits, targets)
    (x, source), prefix = encoder_states(model, sources, parts), Packing(prefixes, model.device)
    padded = model(
        encoder_outputs=(source.spread(x),),
        attention_mask=source.present,
        decoder_input_ids=prefix.spread(prefix.ids),
        use_cache=False,
    ).logits
    return log_probs_of(prefix.pack(padded), targets)


def log_probs_of(logits: Tensor, targets: Sequences) -> Tensor:
    labels = torch.tensor(list(chain(*targets)), dtype=torch.long, device=logits.device)
    return -functional.cross_entropy(logits.float(), labels, reduction="none")
