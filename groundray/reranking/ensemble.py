"""The metric-based ensemble of Li et al. (2021): each candidate is the others' reference."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from groundray.hardware import Hardware
from groundray.networks.bert import BertEncoder, framed
from groundray.networks.pretrained import load_encoder
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen

Matrix = NDArray[np.floating]
_TOKENS = 128


def mean_agreement(matrix: Matrix) -> list[float]:
    return list(matrix.sum(1) - matrix.diagonal())


def meteor_matrix(texts: Sequence[str]) -> Matrix:
    from groundray.metrics.meteor import meteor  # NLTK takes seconds to import

    score = cache(meteor)  # samples repeat
    return np.array([[score(text, other) for other in texts] for text in texts])


class BertScore:
    """F1 of matching each token with the most alike one in the other text."""

    def __init__(self, base: str, hardware: Hardware) -> None:
        self._encoder = BertEncoder(load_encoder(base), Frozen(hardware))
        self._tokens = Tokens(base)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> Matrix:
        x, packing = self._encoder.states(framed(self._tokens, texts, _TOKENS))
        x = functional.normalize(x.float())
        # Padding repeats a real token, so it changes no maximum.
        best = torch.stack([(x @ own.T).amax(1) for own in packing.spread(x)], 1)
        precision = packing.sums(best) / packing.present.sum(1, keepdim=True)
        f1 = 2 * precision * precision.T / (precision + precision.T)
        return f1.cpu().numpy()
