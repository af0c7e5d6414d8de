"""A bi- or poly-encoder at work."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from groundray.hardware import Hardware
from groundray.matching.context import Context, Framer
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.dual import Codes, DualEncoder, Towers
from groundray.networks.weights import Frozen


class Encoder:
    def __init__(self, base: str | Path, codes: Codes, max_tokens: int, hardware: Hardware) -> None:
        self.framer, self.hardware = Framer(base, max_tokens), hardware
        self._towers = Towers(DualEncoder.load(base, codes, shared=True), Frozen(hardware))

    @torch.inference_mode()
    def contexts(self, contexts: Sequence[Context]) -> Tensor:
        """[contexts, codes, width]"""
        framed = list(map(self.framer.context, contexts))
        return run_batched(self._towers.contexts, framed, batch_tokens(self.hardware))

    @torch.inference_mode()
    def candidates(self, texts: Sequence[str]) -> Tensor:
        """[texts, width]"""
        framed = self.framer.replies(texts)
        return run_batched(self._towers.candidates, framed, batch_tokens(self.hardware))

    def each(self, groups: Sequence[Sequence[str]]) -> list[Tensor]:
        """As `candidates`, for groups that may share texts."""
        rows = {text: row for row, text in enumerate({t: 0 for group in groups for t in group})}
        vectors = self.candidates(list(rows))
        return [vectors[[rows[text] for text in group]] for group in groups]
