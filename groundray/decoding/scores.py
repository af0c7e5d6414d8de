"""What a model thinks of each row's next token, and the few of those scores that a search reads."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundray.decoding.top_k import top_k

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]

_TRACE = 1e-9
_LEAST_OPTIONS = 64  # so that some are left if the likeliest are banned


class Options(NamedTuple):
    """Each row's best tokens, best first: [rows, count]. One that may not be taken gains -inf."""

    gains: Floats
    tokens: Ints

    @classmethod
    def none(cls, rows: int, count: int) -> "Options":
        return cls(np.full((rows, count), -np.inf, np.float32), np.zeros((rows, count), np.int32))

    def take(self, rows: Ints | slice, count: int | None = None) -> "Options":
        return Options(self.gains[rows, :count], self.tokens[rows, :count])

    def put(self, rows: Ints | slice, options: "Options") -> None:
        count = min(self.gains.shape[1], options.gains.shape[1])
        self.gains[rows, count:] = -np.inf
        self.gains[rows, :count], self.tokens[rows, :count] = options.take(slice(None), count)


class Scores:
    """fp32 log-probabilities [rows, columns]. The last columns may stand for `last_tokens`."""

    def __init__(self, log_probs: Tensor, last_tokens: Tensor | None = None) -> None:
        self._log_probs, self._last_tokens = log_probs, last_tokens

    def __len__(self) -> int:
        return len(self._log_probs)

    def log_probs(self, rows: Ints | slice = slice(None)) -> Tensor:
        return self._log_probs[rows]

    def options(self, count: int, rows: Ints | slice = slice(None)) -> Options:
        log_probs = self.log_probs(rows)
        gains, tokens = top_k(log_probs, count)
        if self._last_tokens is not None:
            own = self._last_tokens[rows]
            beyond = tokens - (log_probs.shape[1] - own.shape[1])
            tokens = tokens.where(beyond < 0, own.gather(1, beyond.clamp(min=0)))
        return Options(gains.cpu().numpy(), tokens.cpu().numpy())

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        """One token of each row. One that a shortlist left out gets the least score it gave."""
        values = self.log_probs(rows)
        wanted = torch.tensor(tokens[:, None], dtype=torch.long, device=values.device)
        if self._last_tokens is None:
            return values.gather(1, wanted)[:, 0].cpu().numpy()
        common, own = values.tensor_split([-self._last_tokens.shape[1]], 1)
        listed = own.where(self._last_tokens[rows] == wanted, -torch.inf).amax(1)
        rare = listed.where(listed.isfinite(), common.amin(1))
        usual = common.gather(1, wanted.clamp(max=common.shape[1] - 1))[:, 0]
        return usual.where(wanted[:, 0] < common.shape[1], rare).numpy()


class StepScores:
    """Of all the rows of a step, in whatever parts the adapter gave them."""

    def __init__(self, parts: Sequence[Scores]) -> None:
        self._parts, self._starts = parts, [0, *accumulate(map(len, parts))]

    def options(self, count: int) -> Options:
        if len(self._parts) == 1:
            return self._parts[0].options(count)
        found = [part.options(count) for part in self._parts]
        widest = max((one.gains.shape[1] for one in found), default=count)
        whole = Options.none(self._starts[-1], widest)
        for start, one in zip(self._starts, found, strict=False):
            whole.put(slice(start, start + len(one.gains)), one)
        return whole

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        gains = np.empty(len(rows), np.float32)
        for start, part in zip(self._starts, self._parts, strict=False):
            if (own := (start <= rows) & (rows < start + len(part))).any():
                gains[own] = part.of(rows[own] - start, tokens[own])
        return gains

    def likely_options(self, rows: Ints, temperature: float, least: int) -> Options:
        """Of one turn's rows: all the tokens that hold more than a trace of the probability."""
        index = int(np.searchsorted(self._starts, rows[0], "right")) - 1
        part, own = self._parts[index], rows - self._starts[index]
        likely = ((part.log_probs(own) / temperature).softmax(1) > _TRACE).sum(1).max()
        return part.options(max(least, _LEAST_OPTIONS, int(likely)), own)
