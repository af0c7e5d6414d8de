"""Scoring a set of predictions, beside two baselines that need no generator."""

from collections.abc import Sequence
from typing import Any

from groundray.dialogue import Grounding, Prediction, Turn
from groundray.metrics.grounding import GROUNDING_METRICS
from groundray.metrics.metric import Counts
from groundray.metrics.replies import REPLY_METRICS

METRICS = GROUNDING_METRICS | REPLY_METRICS
BASELINE_TITLES = {"no_persona": "No persona", "copy_passage": "Copy the passage"}

Predictions = Sequence[Prediction | Grounding]
Table = dict[str, list[Counts | None]]  # by metric, then by turn


def count(turns: Sequence[Turn], predictions: Predictions) -> Table:
    table: Table = {name: [] for name in METRICS}
    for turn, given in zip(turns, predictions, strict=True):
        prediction = Prediction.model_validate(given)
        for name, metric in METRICS.items():
            table[name].append(metric.count(turn, prediction))
    return table


def score(turns: Sequence[Turn], predictions: Predictions) -> dict[str, float]:
    """Each metric whose labels exist, from 0 to 100."""
    values = {name: METRICS[name].value(rows) for name, rows in count(turns, predictions).items()}
    return {name: value for name, value in values.items() if value is not None}


def baselines(turns: Sequence[Turn], predictions: Predictions) -> dict[str, list[Prediction]]:
    def copied(turn: Turn, prediction: Prediction | Grounding) -> Prediction:
        if "knowledge_index" not in prediction.model_fields_set:
            return Prediction()
        index = prediction.knowledge_index
        return Prediction(reply="" if index is None else turn.knowledge[index].text)

    return {
        "no_persona": [Prediction(persona_indices=[])] * len(turns),
        "copy_passage": list(map(copied, turns, predictions)),
    }


def summarise(turns: Sequence[Turn], predictions: Predictions) -> dict[str, Any]:
    """What `score --json` prints."""
    trivial = {name: score(turns, made) for name, made in baselines(turns, predictions).items()}
    return {"turns": len(turns), **score(turns, predictions), "baselines": trivial}
