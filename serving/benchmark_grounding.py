"""Grounding beside the paper's pairs through sentence-transformers' CrossEncoder.

python serving/benchmark_grounding.py MODEL paper --data FILE
"""

from collections.abc import Callable
from operator import eq
from pathlib import Path
from statistics import mean
from typing import Annotated

import torch
import typer
from sentence_transformers import CrossEncoder
from side_by_side import plan_batches, spread_sample, time_in_turn
from stock_grounding import CROSS_ENCODER, choose

import groundray
from groundray.cli.options import Overrides, parse_overrides
from groundray.cli.tables import print_table
from groundray.dialogue import Turn
from groundray.hardware import detect
from groundray.networks.pretrained import locate

Contender = Callable[[slice], list[int | None]]


def stock(turns: list[Turn], dtype: torch.dtype) -> Contender:
    peer = CrossEncoder(str(locate(CROSS_ENCODER)), model_kwargs={"dtype": dtype})
    given = [(t.question, t.persona, [passage.text for passage in t.knowledge]) for t in turns]
    return lambda span: [choice.passage for choice in choose(peer, given[span])]


def main(
    models: list[str],
    data: Annotated[Path, typer.Option(help="Turns that each have personas and passages.")],
    turns: int = 32,
    batch: Annotated[list[int] | None, typer.Option(help="Default: 1 and 16.")] = None,
    overrides: Overrides = None,
) -> None:
    plans, count = plan_batches(batch or [1, 16], turns)
    chosen = spread_sample(data, count)

    def ours(model: str) -> Contender:
        bot = groundray.load(model, {"checks": False, **parse_overrides(overrides)})
        return lambda span: [grounding.knowledge_index for grounding in bot.ground(chosen[span])]

    peers = {"fp32": stock(chosen, torch.float32)}
    if detect("auto", exact=False).dtype == torch.bfloat16:  # emulated, it is far slower than fp32
        peers["bf16"] = stock(chosen, torch.bfloat16)
    contenders = peers | {model: ours(model) for model in models}
    rows = []
    for size, batches in plans.items():
        milliseconds, choices = time_in_turn(contenders, batches)
        labels = [turn.knowledge_index for span in batches[1:] for turn in chosen[span]]
        for name, spent in milliseconds.items():
            right = 100.0 * mean(map(eq, choices[name], labels))
            rows.append([size, name, spent, *(milliseconds[p] / spent for p in peers), right])
    gains = [f"Speed / {name}'s" for name in peers]
    print_table(["Batch", "", "ms a turn", *gains, "Right, %"], rows)


if __name__ == "__main__":
    typer.run(main)
