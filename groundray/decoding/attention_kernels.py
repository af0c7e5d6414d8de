"""Triton kernels for a decoder's attention, in which each row finds its own keys and values.

All that changes from step to step lies in one table of int64, addresses included, so a CUDA graph
of these kernels serves any turns. The table has a line for each row, and then the rows' paths.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

TOKEN = tl.constexpr(0)
POSITION = tl.constexpr(1)  # and so the length of its path
PLACE = tl.constexpr(2)
REPLIES = tl.constexpr(3)  # the address of the cache; 0 in a row that only pads
PATH = tl.constexpr(4)  # where it starts in the table
SOURCE = tl.constexpr(5)  # the address of its turn's keys and values
SOURCE_LENGTH = tl.constexpr(6)
RANK = tl.constexpr(7)  # among its turn's rows
COLUMNS = tl.constexpr(8)

_TEAM = tl.constexpr(16)  # rows of a turn that read its source together


def to_reply(table: Tensor, layer: int, layers: int, heads: int, projected: Tensor) -> Tensor:
    """Also stores the rows' keys and values. The cache is [places, layers, 2, width]."""
    rows, width = len(projected), projected.shape[1] // 3
    out = projected.new_empty(rows, width)
    shape = layers, width, width // heads
    _to_reply[heads, rows](table, projected, out, layer, *shape, 32, num_warps=1)
    return out


def to_source(table: Tensor, layer: int, layers: int, heads: int, query: Tensor) -> Tensor:
    """A source is [tokens, layers, 2, width]."""
    (rows, width), out = query.shape, torch.empty_like(query)
    shape = layers, width, width // heads
    _to_source[heads, rows](table, query, out, rows, layer, *shape, 64, num_warps=2, num_stages=2)
    return out


@triton.jit(do_not_specialize=["layer"])
def _to_reply(
    table: tl.tensor,
    projected: tl.tensor,
    out: tl.tensor,
    layer: int,
    LAYERS: tl.constexpr,
    WIDTH: tl.constexpr,
    HEAD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row, own = tl.program_id(1), tl.program_id(0) * HEAD + tl.arange(0, HEAD)
    line = table + row * COLUMNS
    address, length = tl.load(line + REPLIES), tl.load(line + POSITION).to(tl.int32)
    path, place = table + tl.load(line + PATH), tl.load(line + PLACE)
    if address != 0:
        cache = tl.multiple_of(address.to(projected.dtype), 16) + layer * 2 * WIDTH
        query = tl.load(projected + row * 3 * WIDTH + own).to(tl.float32) * HEAD**-0.5
        key = tl.load(projected + (row * 3 + 1) * WIDTH + own)
        value = tl.load(projected + (row * 3 + 2) * WIDTH + own)
        tl.store(cache + place * LAYERS * 2 * WIDTH + own, key)
        tl.store(cache + place * LAYERS * 2 * WIDTH + WIDTH + own, value)
        best, total, mixed = tl.sum(query * key.to(tl.float32)), 1.0, value.to(tl.float32)
        start = 0
        while start < length:
            steps = start + tl.arange(0, BLOCK)
            seen = steps < length
            places = tl.load(path + steps, seen, 0)
            entries = cache + places[:, None] * (LAYERS * 2 * WIDTH) + own[None, :]
            keys = tl.load(entries, seen[:, None], 0.0).to(tl.float32)
            values = tl.load(entries + WIDTH, seen[:, None], 0.0).to(tl.float32)
            scores = tl.where(seen, tl.sum(keys * query[None, :], 1), -float("inf"))
            better = tl.maximum(best, tl.max(scores))
            odds, fading = tl.exp(scores - better), tl.exp(best - better)
            total = total * fading + tl.sum(odds)
            mixed = mixed * fading + tl.sum(odds[:, None] * values, 0)
            best, start = better, start + BLOCK
        tl.store(out + row * WIDTH + own, mixed / total)


@triton.jit(do_not_specialize=["rows", "layer"])
def _to_source(
    table: tl.tensor,
    queries: tl.tensor,
    out: tl.tensor,
    rows: int,
    layer: int,
    LAYERS: tl.constexpr,
    WIDTH: tl.constexpr,
    HEAD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row, own = tl.program_id(1), tl.program_id(0) * HEAD + tl.arange(0, HEAD)
    line = table + row * COLUMNS
    address, length = tl.load(line + SOURCE), tl.load(line + SOURCE_LENGTH).to(tl.int32)
    if (address != 0) & (tl.load(line + RANK) % _TEAM == 0):
        team = row + tl.arange(0, _TEAM)
        alike = (tl.load(table + team * COLUMNS + SOURCE, team < rows, 0) == address)[:, None]
        query = tl.load(queries + team[:, None] * WIDTH + own[None, :], alike, 0.0)
        source = tl.multiple_of(address.to(queries.dtype), 16) + layer * 2 * WIDTH
        best = tl.full((_TEAM,), -float("inf"), tl.float32)
        total, mixed = tl.zeros((_TEAM,), tl.float32), tl.zeros((_TEAM, HEAD), tl.float32)
        for start in range(0, length, BLOCK):
            tokens = start + tl.arange(0, BLOCK)
            seen = tokens < length
            entries = source + tokens[:, None] * (LAYERS * 2 * WIDTH) + own[None, :]
            keys = tl.load(entries, seen[:, None], 0.0)
            values = tl.load(entries + WIDTH, seen[:, None], 0.0)
            scores = tl.dot(query, tl.trans(keys)) * HEAD**-0.5
            scores = tl.where(seen[None, :], scores, -float("inf"))
            better = tl.maximum(best, tl.max(scores, 1))
            odds, fading = tl.exp(scores - better[:, None]), tl.exp(best - better)
            total = total * fading + tl.sum(odds, 1)
            mixed = mixed * fading[:, None] + tl.dot(odds.to(values.dtype), values)
            best = better
        tl.store(out + team[:, None] * WIDTH + own[None, :], mixed / total[:, None], alike)
