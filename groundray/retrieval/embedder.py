"""Sentence embeddings, for likeness that shared words miss."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import BertEncoder, framed
from groundray.networks.pretrained import load_encoder
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.scoring import freeze
from groundray.networks.tokens import Tokens

Vectors = dict[str, NDArray[np.float32]]


class Embedder:
    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        model = load_encoder(base)
        if model.config.model_type != "bert":
            raise GroundrayError(
                f"{base} is a {model.config.model_type}; the embedder must be BERT"
            )
        self._tokens, self._max_tokens = Tokens(base), max_tokens
        rehearsal = framed(self._tokens, [*chain(*read_rehearsal())], max_tokens)
        self._network = freeze(lambda w: BertEncoder(model, w).mean_direction, hardware, rehearsal)
        self._batch_tokens = batch_tokens(hardware)

    @torch.inference_mode()
    def embed(self, texts: Iterable[str], known: Vectors | None = None) -> Vectors:
        """A unit vector for each distinct text, added to those that are `known`."""
        known = known or {}
        distinct = [text for text in dict.fromkeys(texts) if text not in known]
        inputs = framed(self._tokens, distinct, self._max_tokens)
        vectors = run_batched(self._network, inputs, self._batch_tokens)
        return known | dict(zip(distinct, vectors.cpu().numpy(), strict=True))
