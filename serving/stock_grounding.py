"""The paper's selector through sentence-transformers' CrossEncoder: the peer in grounding."""

from typing import NamedTuple

import torch
from sentence_transformers import CrossEncoder

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L12-v2"


class Choice(NamedTuple):
    passage: int
    persona: int | None


def choose(model: CrossEncoder, turns: list[tuple[str, list[str], list[str]]]) -> list[Choice]:
    """Of questions, personas and passages: each persona against each passage, then the best."""

    def score(groups: list[list[tuple[str, str]]]) -> tuple[torch.Tensor, ...]:
        scores = model.predict(
            [pair for group in groups for pair in group],
            batch_size=32 if model.device.type == "cpu" else 256,  # it sorts them by length
            convert_to_tensor=True,
            show_progress_bar=False,
        )
        return scores.cpu().split([len(group) for group in groups])

    grids = [
        [[(f"{persona} {question}", passage) for persona in personas] for passage in passages]
        for question, personas, passages in turns
    ]
    found = score([[pair for row in grid for pair in row] for grid in grids])
    best = [int(own.argmax()) // len(grid[0]) for own, grid in zip(found, grids, strict=True)]
    fits = score([grid[passage] for grid, passage in zip(grids, best, strict=True)])
    return [
        Choice(passage, int(fit.argmax()) if fit.max() > 0 else None)
        for passage, fit in zip(best, fits, strict=True)
    ]
