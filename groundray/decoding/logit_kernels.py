"""Scores that stay bf16 logits on the GPU. Triton kernels read them once, and pick the best few.

A key is a logit's 16 bits, made to sort as integers do, above 16 bits that give its token.
"""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from groundray.decoding.scores import Floats, Ints, Options, Scores
from groundray.networks.packing import sent

MOST_TOKENS = 2**16
_MOST_OPTIONS = 256  # they are found one after another
_BLOCK = tl.constexpr(64)
_CHUNK = tl.constexpr(4096)
_BLOCKS = tl.constexpr(MOST_TOKENS // _BLOCK.value)
_CHUNKS = tl.constexpr(MOST_TOKENS // _CHUNK.value)
_NO_KEY = tl.constexpr(-(2**31))


class Logits:
    """Room for so many rows. Whoever fills `values` then calls `summarise`."""

    def __init__(self, rows: int, tokens: int, like: Tensor) -> None:
        device = like.device
        self.tokens, width = tokens, triton.cdiv(tokens, _BLOCK.value) * _BLOCK.value
        self.values = like.new_empty(rows, width)
        self.keys = torch.full((rows, _BLOCKS.value), _NO_KEY.value, device=device).int()
        self.masses = torch.full((rows, _CHUNKS.value), -torch.inf, device=device)

    def summarise(self, rows: int) -> None:
        """The best key of each block, and the log of each chunk's odds."""
        width = self.values.shape[1]
        chunks = triton.cdiv(width, _CHUNK.value)
        _summarise[chunks, rows](self.values, self.keys, self.masses, width)


class LogitScores(Scores):
    """They hold until `logits` is filled again."""

    def __init__(self, logits: Logits, rows: int) -> None:
        super().__init__(logits.values[:rows, : logits.tokens])
        self._logits = logits

    def log_probs(self, rows: Ints | slice = slice(None)) -> Tensor:
        return super().log_probs(rows).log_softmax(1, torch.float32)

    def options(self, count: int, rows: Ints | slice = slice(None)) -> Options:
        logits = self._logits
        if count > min(_MOST_OPTIONS, logits.tokens) or not isinstance(rows, slice):
            return super().options(count, rows)
        found = logits.keys.new_empty(2, len(self), count)
        given = logits.values, logits.keys, logits.masses
        _pick[(len(self),)](*given, found, count, logits.values.shape[1], num_warps=1)
        gains, tokens = found.cpu().numpy()[:, rows]
        return Options(gains.view(np.float32), tokens)

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        logits = self._logits
        own, wanted = sent(np.stack([rows, tokens]), logits.values.device)
        return (logits.values[own, wanted] - logits.masses[own].logsumexp(1)).cpu().numpy()


@triton.jit
def _keys(logits: tl.tensor, tokens: tl.tensor) -> tl.tensor:
    bits = logits.to(tl.int32, bitcast=True) & -0x10000
    return (bits ^ ((bits >> 31) & 0x7FFF0000)) | (0xFFFF - tokens)


@triton.jit
def _summarise(values: tl.tensor, keys: tl.tensor, masses: tl.tensor, WIDTH: tl.constexpr) -> None:
    chunk, row = tl.program_id(0), tl.program_id(1).to(tl.int64)
    blocks = chunk * (_CHUNK // _BLOCK) + tl.arange(0, _CHUNK // _BLOCK)
    tokens = blocks[:, None] * _BLOCK + tl.arange(0, _BLOCK)[None, :]
    logits = tl.load(values + row * WIDTH + tokens, tokens < WIDTH).to(tl.float32)
    logits = tl.where(tokens < WIDTH, logits, -float("inf"))
    tl.store(keys + row * _BLOCKS + blocks, tl.max(_keys(logits, tokens), 1))
    best = tl.max(logits)
    tl.store(masses + row * _CHUNKS + chunk, best + tl.log(tl.sum(tl.exp(logits - best))))


@triton.jit(do_not_specialize=["count"])
def _pick(
    values: tl.tensor,
    keys: tl.tensor,
    masses: tl.tensor,
    found: tl.tensor,
    count: int,
    WIDTH: tl.constexpr,
) -> None:
    row, blocks = tl.program_id(0).to(tl.int64), tl.arange(0, _BLOCKS)
    parts = tl.load(masses + row * _CHUNKS + tl.arange(0, _CHUNKS))
    mass = tl.max(parts) + tl.log(tl.sum(tl.exp(parts - tl.max(parts))))
    left = tl.load(keys + row * _BLOCKS + blocks)
    for rank in range(count):
        key = tl.max(left)
        token = 0xFFFF - (key & 0xFFFF)
        bits = (key ^ ((key >> 31) & 0x7FFF0000)) & -0x10000
        gain = bits.to(tl.float32, bitcast=True) - mass
        tl.store(found + row * count + rank, gain.to(tl.int32, bitcast=True))
        tl.store(found + (tl.num_programs(0) + row) * count + rank, token)
        tokens = token // _BLOCK * _BLOCK + tl.arange(0, _BLOCK)
        logits = tl.load(values + row * WIDTH + tokens, tokens < WIDTH).to(tl.float32)
        others = _keys(logits, tokens)
        following = tl.max(tl.where(others < key, others, _NO_KEY))
        left = tl.where(blocks == token // _BLOCK, following, left)
