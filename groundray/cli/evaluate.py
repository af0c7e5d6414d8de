from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from groundray.cli.options import AsJson, Data, Model, Overrides, parse_overrides
from groundray.cli.tables import print_json, print_scores
from groundray.data.reading import read_predictions, read_turns
from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError
from groundray.storage import write_lines
from groundray.systems import open_model


class Stage(StrEnum):
    retrieval = "retrieval"


Only = Annotated[Stage | None, typer.Option(help="Choose the grounding, and write no reply.")]


def predict(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="Where to write one reply a line.")],
    only: Only = None,
    overrides: Overrides = None,
) -> None:
    """Answer every turn of a file."""
    turns = read_turns(data)
    if out.is_dir() or out.resolve() == data.resolve():
        raise GroundrayError(f"--out {out} is a folder or the data itself; name a new file")
    write_lines(out, (p.model_dump_json() for p in _predict(model, turns, only, overrides)))
    print(out)


def score(
    predictions: Annotated[Path, typer.Argument(help="What `predict` wrote.")],
    data: Data,
    as_json: AsJson = False,
) -> None:
    """Score predictions against the labels of the data."""
    turns = _labelled_turns(data)
    predicted = read_predictions(predictions, turns)

    from groundray.metrics.scores import summarise

    (print_json if as_json else print_scores)(summarise(turns, predicted))


def evaluate(
    model: Model,
    data: Data,
    only: Only = None,
    as_json: AsJson = False,
    overrides: Overrides = None,
) -> None:
    """Predict and score."""
    turns = _labelled_turns(data)
    predicted = _predict(model, turns, only, overrides)

    from groundray.metrics.scores import summarise

    (print_json if as_json else print_scores)(summarise(turns, predicted))


def _labelled_turns(data: Path) -> list[Turn]:
    turns = read_turns(data)
    if not any(
        t.reply or t.must_contain or t.knowledge_index is not None or t.persona_indices is not None
        for t in turns
    ):
        raise GroundrayError(f"{data}: no turn has a label to score against")
    return turns


def _predict(
    model: str, turns: list[Turn], only: Stage | None, overrides: list[str] | None
) -> list[Grounding]:
    system = open_model(model, parse_overrides(overrides))

    from groundray.training.prediction import predict_turns

    return predict_turns(system, turns, retrieval_only=only is not None)
