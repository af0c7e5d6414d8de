"""BERT's and RoBERTa's forward pass without padding. Others run through transformers."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor
from torch.nn import functional

from groundray.networks.attention import attend, split_heads
from groundray.networks.layers import Layer, Sublayer
from groundray.networks.packing import Packing, sent
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Weights, dropout


class Pair(NamedTuple):
    ids: list[int]
    query_length: int  # where the second segment starts


def framed(tokens: Tokens, texts: Sequence[str], max_tokens: int) -> list[Pair]:
    """Each text alone, cut at its end."""
    room = max_tokens - len(tokens.before + tokens.after)
    sequences = (tokens.before + ids[:room] + tokens.after for ids in tokens.encode(texts))
    return [Pair(ids, len(ids)) for ids in sequences]


def paired(tokens: Tokens, first: list[int], second: list[int]) -> Pair:
    opening, middle, closing = tokens.pair_frame
    query = opening + first + middle
    return Pair(query + second + closing, len(query))


def paired_texts(tokens: Tokens, texts: Iterable[tuple[str, str]], room: int) -> list[Pair]:
    """Each text is cut to half of `room`."""
    half = room // 2
    return [paired(tokens, one[:half], other[:half]) for one, other in map(tokens.encode, texts)]


class PairNetwork(Protocol):
    def __call__(self, pairs: Sequence[Pair]) -> Tensor:
        """[pairs, labels]"""


def pair_network(model: Any, weights: Weights) -> PairNetwork:
    fast = model.config.model_type in ("bert", "roberta")
    return (_Bert if fast else _Plain)(model, weights)


def _segments(pairs: Sequence[Pair], packing: Packing) -> Tensor:
    boundaries = sent(np.array([pair.query_length for pair in pairs]), packing.ids.device)
    return (packing.positions >= boundaries[packing.rows]).long()


class BertEncoder:
    def __init__(self, bert: Any, weights: Weights) -> None:
        config, embeddings = bert.config, bert.embeddings
        self.rate = weights.rate(config.hidden_dropout_prob)
        self._words = weights.table(embeddings.word_embeddings)
        self._positions = weights.module(embeddings.position_embeddings)
        self._segments = weights.module(embeddings.token_type_embeddings)
        self._norm = weights.module(embeddings.LayerNorm)
        self._first_position = config.pad_token_id + 1 if config.model_type == "roberta" else 0
        self._last_segment = config.type_vocab_size - 1
        self._layers = [self._layer(layer, config, weights) for layer in bert.encoder.layer]

    def _layer(self, layer: Any, config: Any, weights: Weights) -> Layer:
        own, mixed, wide = layer.attention.self, layer.attention.output, layer.intermediate
        projections = weights.linear(own.query, own.key, own.value)
        close = partial(weights.closing, dropout=config.hidden_dropout_prob)
        up, down = weights.feed_forward(wide.dense, wide.intermediate_act_fn, layer.output.dense)
        return Layer(
            config.num_attention_heads,
            weights.rate(config.attention_probs_dropout_prob),
            Sublayer(projections, close(weights.linear(mixed.dense), mixed.LayerNorm)),
            Sublayer(up, close(down, layer.output.LayerNorm)),
        )

    def _encode(self, pairs: Sequence[Pair], layers: list[Layer]) -> tuple[Tensor, Packing]:
        packing = Packing([pair.ids for pair in pairs], next(self._norm.parameters()).device)
        segments = _segments(pairs, packing).clamp(max=self._last_segment)
        x = self._words(packing.ids) + self._segments(segments)
        x = x + self._positions(packing.positions + self._first_position)
        x = dropout(self._norm(x), self.rate)
        for layer in layers:
            x = layer.finish(layer.self_attention(x, packing))
        return x, packing

    def states(self, pairs: Sequence[Pair]) -> tuple[Tensor, Packing]:
        return self._encode(pairs, self._layers)

    def mean_direction(self, pairs: Sequence[Pair]) -> Tensor:
        """The unit vector of each sequence's mean state."""
        x, packing = self.states(pairs)
        return functional.normalize(packing.sums(x))

    def first_state(self, pairs: Sequence[Pair]) -> Tensor:
        """Only the first position of each sequence goes through the last layer."""
        *body, last = self._layers
        x, packing = self._encode(pairs, body)
        bias = packing.bias(x.dtype)

        def mix(projected: Tensor) -> Tensor:
            query, key, value = split_heads(packing.spread(projected), 3, last.heads)
            return attend(query[:, :, :1], key, value, bias, last.attention_rate)[:, 0]

        return last.finish(last.attention(x, mix, residual=x[packing.starts]))


class _Bert:
    def __init__(self, model: Any, weights: Weights) -> None:
        self._encoder = BertEncoder(model.base_model, weights)
        head, is_bert = model.classifier, model.config.model_type == "bert"
        self._pooler = weights.module(model.bert.pooler.dense if is_bert else head.dense)
        self._classifier = weights.module(head if is_bert else head.out_proj)

    def __call__(self, pairs: Sequence[Pair]) -> Tensor:
        pooled = self._pooler(self._encoder.first_state(pairs)).tanh()
        logits: Tensor = self._classifier(dropout(pooled, self._encoder.rate))
        return logits.float()


class _Plain:
    def __init__(self, model: Any, weights: Weights) -> None:
        self._model: Any = weights.module(model).train(bool(weights.rate(1.0)))

    def __call__(self, pairs: Sequence[Pair]) -> Tensor:
        packing = Packing([pair.ids for pair in pairs], self._model.device)
        inputs = {"input_ids": packing.spread(packing.ids), "attention_mask": packing.present}
        if getattr(self._model.config, "type_vocab_size", 1) > 1:
            inputs["token_type_ids"] = packing.spread(_segments(pairs, packing))
        logits: Tensor = self._model(**inputs).logits
        return logits.float()
