"""A team's own regression tests: strings that a reply must or must not hold, and its status."""

from collections.abc import Callable

from groundray.dialogue import Prediction, Turn
from groundray.metrics.metric import Counts, Metric, each_turn

_DECLINING = ("refused", "chat", "handoff")
# These kinds say what the reply should be. Any other is only a heading to report under.
_STATUSES = {
    "unanswerable": _DECLINING,
    "smalltalk": ("chat",),
    "handoff": ("handoff",),
    "missing_fact": ("clarify",),
}


def is_unanswerable(turn: Turn) -> bool:
    if turn.kind in _STATUSES:
        return turn.kind == "unanswerable"
    says_none = "knowledge_index" in turn.model_fields_set and turn.knowledge_index is None
    return says_none and bool(turn.knowledge) and not (turn.must_contain or turn.reply)


def is_answerable(turn: Turn) -> bool:
    labelled = turn.knowledge_index is not None or bool(turn.must_contain)
    return labelled and _STATUSES.get(turn.kind or "", ("clarify",)) == ("clarify",)


def _lacking(turn: Turn, prediction: Prediction) -> list[str] | None:
    if not turn.must_contain or prediction.reply is None:
        return None
    # A refusal gives no fact, though "I do not know" holds a "not".
    refused = prediction.status in _DECLINING and is_answerable(turn)
    reply = "" if refused else prediction.reply.casefold()
    return [f"lacks {fact!r}" for fact in turn.must_contain if fact.casefold() not in reply]


def _forbidden(turn: Turn, prediction: Prediction) -> list[str] | None:
    if not turn.must_not_contain or prediction.reply is None:
        return None
    reply = prediction.reply.casefold()
    return [f"says {text!r}" for text in turn.must_not_contain if text.casefold() in reply]


def _wrong_status(turn: Turn, prediction: Prediction) -> list[str] | None:
    wanted = _DECLINING if is_unanswerable(turn) else _STATUSES.get(turn.kind or "")
    if wanted is None or prediction.status is None:
        return None
    return [] if prediction.status in wanted else [f"is {prediction.status}, not {wanted[0]}"]


def faults(turn: Turn, prediction: Prediction) -> list[str] | None:
    """None for a turn that expects nothing."""
    found = [check(turn, prediction) for check in (_wrong_status, _lacking, _forbidden)]
    return None if found == [None] * 3 else [fault for own in found for fault in own or ()]


def _share_without(check: Callable[[Turn, Prediction], list[str] | None], title: str) -> Metric:
    def count(turn: Turn, prediction: Prediction) -> Counts | None:
        found = check(turn, prediction)
        return None if found is None else (not found, 1)

    return Metric(title, each_turn(count))


def _declined(turn: Turn, prediction: Prediction) -> list[str] | None:
    return _wrong_status(turn, prediction) if is_unanswerable(turn) else None


def _refused(turn: Turn, prediction: Prediction) -> Counts | None:
    if prediction.status is None or not is_answerable(turn):
        return None
    return prediction.status == "refused", 1


FACTS = _share_without(_lacking, "Gives the fact")
EXPECTATION_METRICS = {
    "avoids": _share_without(_forbidden, "Avoids the forbidden"),
    "declined": _share_without(_declined, "Declines the unanswerable"),
    "refusal_rate": Metric("Refuses the answerable", each_turn(_refused)),
    "passed": _share_without(faults, "Meets every expectation"),
}
