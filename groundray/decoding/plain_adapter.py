"""Any transformers encoder-decoder, through its own forward pass and cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor

from groundray.decoding.adapter import Move, Scores
from groundray.hardware import Hardware
from groundray.networks.layers import Packing


@dataclass
class _State:
    encoded: Tensor  # [rows, source, width]
    present: Tensor  # [rows, source]
    opening: list[int]  # start tokens that the decoder has yet to read
    first_rows: list[int]  # of each turn
    cache: Any = None


class PlainAdapter:
    def __init__(self, model: Any, start_tokens: list[int], hardware: Hardware) -> None:
        self._model = model.to(hardware.device, hardware.dtype).eval()
        self._device = hardware.device
        # The supported versions of transformers span a renaming of this argument.
        renamed = "cache" in signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"
        *self._opening, self.first_token = start_tokens
        self.end_token: int = model.config.eos_token_id

    @torch.no_grad()
    def start(self, sources: Sequence[Sequence[int]]) -> _State:
        packing = Packing(sources, self._device)
        encoder = self._model.get_encoder()
        encoded = encoder(input_ids=packing.spread(packing.ids), attention_mask=packing.present)
        return _State(
            encoded.last_hidden_state, packing.present, self._opening, [*range(len(sources))]
        )

    @torch.no_grad()
    def step(self, moves: Sequence[Move]) -> list[Scores]:
        return [Scores(self._advance(move)) for move in moves]

    def _advance(self, move: Move) -> Tensor:
        state: _State = move.state
        turns = zip(move.slots, move.parents, strict=True)
        earlier = [state.first_rows[slot] + parent for slot, own in turns for parent in own]
        rows = torch.tensor(earlier, device=self._device)
        state.first_rows = [0, *accumulate(map(len, move.tokens))]
        state.encoded, state.present = state.encoded[rows], state.present[rows]
        if state.cache is not None:
            state.cache.reorder_cache(rows)
        inputs = [[*state.opening, token] for token in chain(*move.tokens)]
        output = self._model(
            encoder_outputs=(state.encoded,),
            attention_mask=state.present,
            decoder_input_ids=torch.tensor(inputs, device=self._device),
            use_cache=True,
            **{self._cache_name: state.cache},
        )
        state.cache, state.opening = getattr(output, self._cache_name), []
        log_probs: Tensor = output.logits[:, -1].float().log_softmax(-1)
        return log_probs
