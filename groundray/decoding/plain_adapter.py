"""Any transformers encoder-decoder, through its own forward pass and cache."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import signature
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
    rows: dict[int, int] = field(default_factory=dict)  # of the last step, by their places
    cache: Any = None


class PlainAdapter:
    """A row can only extend one of the last step, so its engine has no `memory`."""

    def __init__(self, model: Any, start_tokens: list[int], hardware: Hardware) -> None:
        self._model = model.to(hardware.device, hardware.dtype).eval()
        self._device = hardware.device
        # The supported versions of transformers span a renaming of this argument.
        renamed = "cache" in signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"
        self.start_tokens = start_tokens
        self.end_token: int = model.config.eos_token_id

    @torch.no_grad()
    def start(self, sources: Sequence[Sequence[int]]) -> _State:
        packing = Packing(sources, self._device)
        encoder = self._model.get_encoder()
        encoded = encoder(input_ids=packing.spread(packing.ids), attention_mask=packing.present)
        return _State(encoded.last_hidden_state, packing.present)

    @torch.no_grad()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        return [Scores(self._advance(move)) for move in moves]

    def _advance(self, move: Move) -> Tensor:
        state: _State = move.state
        earlier = [state.rows[path[-1]] for path in move.paths] if state.rows else move.turns
        rows = torch.tensor(earlier, device=self._device)
        state.rows = {place: row for row, place in enumerate(move.places)}
        state.encoded, state.present = state.encoded[rows], state.present[rows]
        if state.cache is not None:
            state.cache.reorder_cache(rows)
        output = self._model(
            encoder_outputs=(state.encoded,),
            attention_mask=state.present,
            decoder_input_ids=torch.tensor(move.tokens, device=self._device)[:, None],
            use_cache=True,
            **{self._cache_name: state.cache},
        )
        state.cache = getattr(output, self._cache_name)
        log_probs: Tensor = output.logits[:, -1].float().log_softmax(-1)
        return log_probs
