"""Any transformers encoder-decoder on sequences laid end to end. BART takes its own faster path."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional

from groundray.networks.bart import Bart
from groundray.networks.fused import live_weights
from groundray.networks.packing import Packing, Parts, joined, packings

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
        weights = live_weights(model, sum(map(len, sources)))
        states = Bart(model, weights).states(sources, prefixes, parts)
        logits = weights.logits(model.lm_head, model.final_logits_bias[0], states)
        return weights.fuse(_chosen)(logits, joined(targets, logits.device))
    (x, source), prefix = encoder_states(model, sources, parts), Packing(prefixes, model.device)
    padded = model(
        encoder_outputs=(source.spread(x),),
        attention_mask=source.present,
        decoder_input_ids=prefix.spread(prefix.ids),
        use_cache=False,
    ).logits
    return log_probs_of(prefix.pack(padded), targets)


def log_probs_of(logits: Tensor, targets: Sequences) -> Tensor:
    return _chosen(logits, joined(targets, logits.device))


def _chosen(logits: Tensor, labels: Tensor) -> Tensor:
    return -functional.cross_entropy(logits.float(), labels, reduction="none")
