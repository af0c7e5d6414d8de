"""Scoring a set of predictions, beside baselines that need no network."""

from collections.abc import Mapping, Sequence
from typing import Any

from groundray.dialogue import Grounding, Prediction, Turn
from groundray.metrics.bootstrap import Bootstrap
from groundray.metrics.expectations import EXPECTATION_METRICS, faults
from groundray.metrics.grounding import GROUNDING_METRICS
from groundray.metrics.language import LANGUAGE_METRICS
from groundray.metrics.metric import Metric, Rows
from groundray.metrics.ranks import RANK_METRICS, rank_by_tfidf
from groundray.metrics.replies import REPLY_METRICS
from groundray.metrics.words import WORD_METRICS

METRICS = (
    GROUNDING_METRICS
    | RANK_METRICS
    | REPLY_METRICS
    | EXPECTATION_METRICS
    | WORD_METRICS
    | LANGUAGE_METRICS
)
BASELINE_TITLES = {
    "no_persona": "No persona",
    "copy_passage": "Copy the passage",
    "tfidf": "TF-IDF",
}

Predictions = Sequence[Prediction | Grounding]


def count(
    turns: Sequence[Turn], predictions: Predictions, metrics: Mapping[str, Metric] = METRICS
) -> dict[str, Rows]:
    """The rows of each metric whose labels exist."""
    scored = [Prediction.model_validate(prediction) for prediction in predictions]
    table = {name: metric.count(turns, scored) for name, metric in metrics.items()}
    return {name: rows for name, rows in table.items() if any(rows)}


def score(
    turns: Sequence[Turn], predictions: Predictions, metrics: Mapping[str, Metric] = METRICS
) -> dict[str, float]:
    """From 0 to 100, but for NIST, entropy and perplexity."""
    return _values(count(turns, predictions, metrics))


def _values(table: dict[str, Rows]) -> dict[str, float]:
    return {name: METRICS[name].value(rows) or 0.0 for name, rows in table.items()}


def baselines(turns: Sequence[Turn], predictions: Predictions) -> dict[str, Predictions]:
    def copied(turn: Turn, prediction: Prediction | Grounding) -> Prediction:
        if "knowledge_index" not in prediction.model_fields_set:
            return Prediction()
        return Prediction(reply=Prediction.model_validate(prediction).passage(turn) or "")

    copies = list(map(copied, turns, predictions))
    made: dict[str, Predictions] = {
        "no_persona": [Prediction(persona_indices=[])] * len(turns),
        "copy_passage": copies,
    }
    if any(getattr(prediction, "ranking", None) for prediction in predictions):
        made["tfidf"] = rank_by_tfidf(turns, [copy.reply or "" for copy in copies])
    return made


def _by_kind(turns: Sequence[Turn], predictions: Predictions) -> dict[str, dict[str, float]]:
    metrics = {name: METRICS[name] for name in ("knowledge_accuracy", "recall_at_1", "facts")}
    table = {}
    for kind in dict.fromkeys(turn.kind for turn in turns if turn.kind):
        own = [position for position, turn in enumerate(turns) if turn.kind == kind]
        chosen = [turns[i] for i in own], [predictions[i] for i in own]
        table[kind] = {"turns": len(own), **score(*chosen, metrics | EXPECTATION_METRICS)}
    return table


def summarise(
    turns: Sequence[Turn],
    dialogues: Sequence[Sequence[int]],
    predictions: Predictions,
    against: Predictions | None = None,
) -> dict[str, Any]:
    """What `score --json` prints."""
    ours = count(turns, predictions)
    rivals = baselines(turns, predictions) | ({"against": against} if against else {})
    theirs = {rival: count(turns, made) for rival, made in rivals.items()}
    bootstrap = Bootstrap(dialogues)
    # One dialogue resamples to itself, which would pass for certainty.
    resampled = [name for name in ours if METRICS[name].resamples and len(dialogues) > 1]
    return {
        "turns": len(turns),
        "dialogues": len(dialogues),
        **_values(ours),
        **({"candidates": max(len(t.candidates) for t in turns)} if "mrr" in ours else {}),
        "kinds": _by_kind(turns, predictions),
        "failures": [
            {"id": turn.id, "kind": turn.kind, "faults": found, "reply": made.reply}
            for turn, made in zip(turns, map(Prediction.model_validate, predictions), strict=True)
            if (found := faults(turn, made))
        ],
        "intervals": {name: bootstrap.interval(METRICS[name], ours[name]) for name in resampled},
        "baselines": {rival: _values(table) for rival, table in theirs.items()},
        "differences": {
            rival: {
                name: difference
                for name in resampled
                if name in table
                and (difference := bootstrap.compare(METRICS[name], ours[name], table[name]))
            }
            for rival, table in theirs.items()
        },
    }
