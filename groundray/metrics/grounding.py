"""Scores for the choice of passage and personas, as FoCus defines them."""

from groundray.dialogue import Prediction, Turn
from groundray.metrics.metric import Counts, Metric, each_turn


def _knowledge(turn: Turn, prediction: Prediction) -> Counts | None:
    if turn.knowledge_index is None or "knowledge_index" not in prediction.model_fields_set:
        return None
    return prediction.knowledge_index == turn.knowledge_index, 1


def _persona_sets(turn: Turn, prediction: Prediction) -> tuple[set[int], set[int]] | None:
    if not turn.persona or turn.persona_indices is None or prediction.persona_indices is None:
        return None
    return set(turn.persona_indices), set(prediction.persona_indices)


def _persona_decisions(turn: Turn, prediction: Prediction) -> Counts | None:
    sets = _persona_sets(turn, prediction)
    return sets and (len(turn.persona) - len(sets[0] ^ sets[1]), len(turn.persona))


def _persona_f1(turn: Turn, prediction: Prediction) -> Counts | None:
    sets = _persona_sets(turn, prediction)
    return sets and (2 * len(sets[0] & sets[1]), len(sets[0]) + len(sets[1]))


GROUNDING_METRICS = {
    "knowledge_accuracy": Metric("Knowledge accuracy", each_turn(_knowledge)),
    "persona_accuracy": Metric("Persona accuracy", each_turn(_persona_decisions)),
    "persona_f1": Metric("Persona F1", each_turn(_persona_f1)),
}
