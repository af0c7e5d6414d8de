"""Grounding beside the paper's pairs through sentence-transformers' CrossEncoder.

python serving/benchmark_grounding.py MODEL paper --data FILE
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from sentence_transformers import CrossEncoder
from side_by_side import spread_sample, time_in_turn

import groundray
from groundray.cli.tables import print_table
from groundray.dialogue import Turn
from groundray.networks.pretrained import locate
from groundray.systems.paper import Paper

Contender = Callable[[slice], list[int | None]]


def stock(turns: list[Turn], dtype: torch.dtype) -> Contender:
    peer = CrossEncoder(str(locate(Paper.defaults.knowledge.base)), model_kwargs={"dtype": dtype})

    def scores(groups: list[list[tuple[str, str]]]) -> list[np.ndarray]:
        flat = peer.predict([pair for pairs in groups for pair in pairs], show_progress_bar=False)
        return np.split(flat, np.cumsum([len(pairs) for pairs in groups])[:-1])

    def run(span: slice) -> list[int | None]:
        own = [([f"{p} {t.question}" for p in t.persona], t.knowledge) for t in turns[span]]
        found = scores(
            [[(q, k.text) for k in passages for q in queries] for queries, passages in own]
        )
        best = [
            int(row.argmax()) // len(queries) for row, (queries, _) in zip(found, own, strict=True)
        ]
        scores([[(q, ks[i].text) for q in qs] for i, (qs, ks) in zip(best, own, strict=True)])
        return [*best]

    return run


def main(
    models: list[str],
    data: Annotated[Path, typer.Option(help="Turns that each have personas and passages.")],
    turns: int = 32,
    batch: Annotated[list[int] | None, typer.Option(help="Default: 1 and 16.")] = None,
) -> None:
    chosen = spread_sample(data, turns)

    def ours(model: str) -> Contender:
        bot = groundray.load(model, {"checks": False})
        return lambda span: [grounding.knowledge_index for grounding in bot.ground(chosen[span])]

    peers = {"fp32": stock(chosen, torch.float32), "bf16": stock(chosen, torch.bfloat16)}
    contenders = peers | {model: ours(model) for model in models}
    rows = []
    for size in batch or [1, 16]:
        milliseconds, choices = time_in_turn(contenders, len(chosen), size)
        for name, spent in milliseconds.items():
            right = sum(i == t.knowledge_index for i, t in zip(choices[name], chosen, strict=True))
            rows.append(
                [size, name, round(spent), *(milliseconds[p] / spent for p in peers), right]
            )
    print_table(["Batch", "", "ms a turn", "Speed / fp32's", "/ bf16's", "Right"], rows)


if __name__ == "__main__":
    typer.run(main)
