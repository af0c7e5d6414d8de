"""The two files that the FoCus leaderboard takes."""

import json
from collections.abc import Sequence
from typing import Any

from groundray.data.dialogues import group_dialogues
from groundray.dialogue import Grounding, Reply, Turn
from groundray.locations import Location
from groundray.storage import write_lines


def write_leaderboard(
    folder: Location, turns: Sequence[Turn], predictions: Sequence[Grounding]
) -> list[Location]:
    answers: dict[str, list[dict[str, Any]]] = {
        "answer_grounding.json": [
            {
                "pg": [int(i in prediction.persona_indices) for i in range(len(turn.persona))],
                "kg": prediction.knowledge_index,
            }
            for turn, prediction in zip(turns, predictions, strict=True)
        ],
        "answer_generation.json": [
            {"generation": made.reply} for made in predictions if isinstance(made, Reply)
        ],
    }
    written = {folder / name: rows for name, rows in answers.items() if rows}
    for path, rows in written.items():
        dialogues = [
            {turns[dialogue[0]].dialogue_id or turns[dialogue[0]].id: [rows[i] for i in dialogue]}
            for dialogue in group_dialogues(turns)
        ]
        write_lines(path, [json.dumps(dialogues)])
    return list(written)
