"""BART on a GPU, where a step is one copy and one CUDA graph, whatever turns it serves."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundray.decoding import attention_kernels as kernels
from groundray.decoding.adapter import Move
from groundray.decoding.logit_kernels import MOST_TOKENS, Logits, LogitScores
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Ints, Scores
from groundray.hardware import Hardware
from groundray.networks.bart import Bart
from groundray.networks.weights import Frozen

_COLUMNS: int = kernels.COLUMNS.value
_FIRST_ROWS = 1280


class _State(NamedTuple):
    memory: Tensor  # [tokens, layers * 2 * width]
    sources: Ints  # [turns, 2]: the address of each in `memory`, and its length


def suits(config: Any) -> bool:
    head_width = config.d_model // config.decoder_attention_heads
    return head_width in (16, 32, 64, 128) and config.vocab_size <= MOST_TOKENS


class GraphedBart:
    def __init__(self, model: Any, start_tokens: list[int], hardware: Hardware) -> None:
        self.start_tokens = start_tokens
        self.end_token: int = model.config.eos_token_id
        self._bart, self._device = Bart(model, Frozen(hardware)), hardware.device
        self._vocabulary: int = model.config.vocab_size
        self._positions: int = model.config.max_position_embeddings
        self._prepare(_FIRST_ROWS)
        more, like = self._logits.values.shape[1] - self._vocabulary, self._bart.words.weight
        self._head = functional.pad(model.lm_head.weight.detach(), (0, 0, 0, more)).to(like)
        self._bias = functional.pad(model.final_logits_bias[0], (0, more), value=-np.inf).to(like)
        self._replies = like.new_empty(0, len(self._bart.decoder) * 2 * like.shape[1])

    def _prepare(self, rows: int) -> None:
        """The buffers that the graphs read and write."""
        self._logits = Logits(rows, self._vocabulary, self._bart.words.weight)
        size, on_gpu = rows * (_COLUMNS + self._positions), self._device.type == "cuda"
        self._draft = torch.zeros(size, dtype=torch.int64, pin_memory=on_gpu)
        self._table = self._draft.to(self._device, copy=True)
        self._graphs: dict[int, Callable[[], None]] = {}
        self._pool = torch.cuda.graph_pool_handle() if on_gpu else None
        self._sent = torch.Event(self._device) if on_gpu else None

    @torch.inference_mode()
    def start(self, prompts: Sequence[Prompt]) -> _State:
        x, _ = self._bart.read([one.ids for one in prompts], [one.parts for one in prompts])
        memory = torch.cat([layer.memory(x) for layer in self._bart.decoder], 1)
        lengths = np.array([len(one.ids) for one in prompts])
        addresses = memory.data_ptr() + (lengths.cumsum() - lengths) * memory[0].nbytes
        return _State(memory, np.column_stack([addresses, lengths]))

    @torch.inference_mode()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        rows = sum(len(move.turns) for move in moves)
        if (padded := _padded(rows)) > len(self._logits.values):
            self._prepare(2 * padded)
        if (more := places - len(self._replies)) > 0:
            self._replies = functional.pad(self._replies, (0, 0, 0, more))
        if self._sent:  # the last step may have ended before anyone read its scores
            self._sent.synchronize()
        used = self._fill(moves, padded)
        self._table[:used].copy_(self._draft[:used], non_blocking=True)
        if padded not in self._graphs:
            self._graphs[padded] = self._capture(partial(self._decode, padded))
        self._graphs[padded]()
        if self._sent:
            self._sent.record()
        return [LogitScores(self._logits, rows)]

    def _fill(self, moves: Sequence[Move], padded: int) -> int:
        """Write the kernels' table, and return its length."""
        draft, row, used = self._draft.numpy(), 0, padded * _COLUMNS
        lines = draft[:used].reshape(padded, _COLUMNS)
        for move in moves:
            (count, position), source = move.paths.shape, kernels.SOURCE.value
            own, numbers = lines[row : row + count], np.arange(count)
            own[:, kernels.TOKEN.value] = move.tokens
            own[:, kernels.POSITION.value] = position
            own[:, kernels.PLACE.value] = move.places
            own[:, kernels.REPLIES.value] = self._replies.data_ptr()
            own[:, kernels.PATH.value] = used + position * numbers
            own[:, source : source + 2] = move.state.sources[move.turns]
            own[:, kernels.RANK.value] = numbers - move.turns.searchsorted(move.turns)
            draft[used : used + move.paths.size] = move.paths.ravel()
            row, used = row + count, used + move.paths.size
        lines[row:] = 0
        return used

    def _decode(self, rows: int) -> None:
        lines = self._table[: rows * _COLUMNS].view(rows, _COLUMNS)
        tokens, positions = lines[:, kernels.TOKEN.value], lines[:, kernels.POSITION.value]
        shape = len(self._bart.decoder), self._bart.decoder[0].own.heads

        def mixer(kernel: Callable[..., Tensor]) -> Callable[[int, Tensor], Tensor]:
            return lambda layer, projected: kernel(self._table, layer, *shape, projected)

        x = self._bart.decode(tokens, positions, mixer(kernels.to_reply), mixer(kernels.to_source))
        torch.addmm(self._bias, x, self._head.T, out=self._logits.values[:rows])
        self._logits.summarise(rows)

    def _capture(self, work: Callable[[], None]) -> Callable[[], None]:
        if self._pool is None:  # in Triton's interpreter
            return work
        graph, stream = torch.cuda.CUDAGraph(), _capturing_stream(self._device)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()  # compiles what it must
            # Not torch.cuda.graph, which first collects all garbage while requests wait.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
        return graph.replay


@cache
def _capturing_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all graphs, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


def _padded(rows: int) -> int:
    """One of few sizes, each of which has a graph."""
    step = 16 if rows <= 32 else 64 if rows <= 768 else 256
    return -(-rows // step) * step
