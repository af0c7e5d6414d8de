from groundray import storage
from groundray.cli.options import AsJson, ChangedModel, Data, Index, Overrides, open_system
from groundray.cli.tables import print_json, print_table
from groundray.data.reading import read_turns
from groundray.errors import GroundrayError
from groundray.metrics.expectations import is_answerable, is_unanswerable
from groundray.progress import console

_LEAST_TURNS = 5


def calibrate(
    model: ChangedModel,
    data: Data,
    index: Index = None,
    as_json: AsJson = False,
    overrides: Overrides = None,
) -> None:
    """Fit the threshold for refusing to a team's own turns, and write it into the model."""
    turns = read_turns(data)
    groups = [list(filter(kind, turns)) for kind in (is_answerable, is_unanswerable)]
    if min(map(len, groups)) < _LEAST_TURNS:
        raise GroundrayError(
            f"{data} has {len(groups[0])} answerable turns and {len(groups[1])} of the kind "
            f"'unanswerable'; at least {_LEAST_TURNS} of each are needed"
        )
    # At 1, every runner-up is read, so the scores hold for any threshold.
    system = open_system(model, index, overrides).override({"checks": True, "reader.threshold": 1})

    from groundray.reranking.calibration import best_threshold
    from groundray.training.prediction import Predictor, predict_turns

    predictor = Predictor(system, retrieval_only=True)
    answerable, unanswerable = (
        [one.reading.score for one in predict_turns(predictor, group) if one.reading]
        for group in groups
    )
    threshold = best_threshold(answerable, unanswerable)
    result = {
        "threshold": threshold,
        "refusal_rate": 100 * sum(score < threshold for score in answerable) / len(answerable),
        "declined": 100 * sum(score < threshold for score in unanswerable) / len(unanswerable),
    }
    if as_json:
        print_json(result)
    else:
        print_table(
            ["Threshold", "Answerable refused", "Unanswerable declined"], [[*result.values()]]
        )
    if system.folder is None:
        console.print(f"To use it: --set reader.threshold={threshold}")
    else:
        storage.update_config(system.folder, "reader", {"threshold": threshold})
        console.print(f"reader.threshold={threshold} is written into {model}")
