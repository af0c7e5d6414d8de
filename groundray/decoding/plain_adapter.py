"""Any transformers encoder-decoder, through its own forward pass and cache."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from groundray.decoding.adapter import Move
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores
from groundray.hardware import Hardware
from groundray.networks.seq2seq import encoder_states


@dataclass
class _State:
    encoded: Tensor  # [rows, source, width]
    present: Tensor  # [rows, source]
    rows: dict[int, int] = field(default_factory=dict)  # of the last step, by their places
    cache: Any = None


def parent_rows(move: Move, rows: dict[int, int]) -> list[int]:
    """Each row's parent in the last step. `rows` is then brought up to this one."""
    parents: list[int] = move.turns.tolist()
    if rows:
        parents = [rows[place] for place in move.paths[:, -1].tolist()]
    rows.clear()
    rows.update((place, row) for row, place in enumerate(move.places.tolist()))
    return parents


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
    def start(self, prompts: Sequence[Prompt]) -> _State:
        sources, parts = [one.ids for one in prompts], [one.parts for one in prompts]
        x, packing = encoder_states(self._model, sources, parts)
        return _State(packing.spread(x), packing.present)

    @torch.no_grad()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        return [Scores(self._advance(move)) for move in moves]

    def _advance(self, move: Move) -> Tensor:
        state: _State = move.state
        earlier = parent_rows(move, state.rows)
        if earlier != list(range(len(state.encoded))):
            rows = torch.tensor(earlier, device=self._device)
            state.encoded, state.present = state.encoded[rows], state.present[rows]
            if state.cache is not None:
                state.cache.reorder_cache(rows)
        output = self._model(
            encoder_outputs=(state.encoded,),
            attention_mask=state.present,
            decoder_input_ids=torch.tensor(move.tokens, device=self._device).long()[:, None],
            use_cache=True,
            **{self._cache_name: state.cache},
        )
        state.cache = getattr(output, self._cache_name)
        log_probs: Tensor = output.logits[:, -1].float().log_softmax(-1)
        return log_probs
