import sys
from contextlib import nullcontext
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundray.cli.floors import Floors, enforce, parse_floors
from groundray.cli.options import (
    Address,
    AsJson,
    Data,
    Index,
    Model,
    Overrides,
    Place,
    open_system,
    source,
    source_or_name,
    target,
)
from groundray.cli.tables import print_json, print_scores
from groundray.cluster.session import ray_session
from groundray.data.dialogues import group_dialogues
from groundray.data.leaderboard import write_leaderboard
from groundray.data.reading import read_predictions, read_turns
from groundray.data.sessions import with_candidates
from groundray.dialogue import Grounding, Reply, Turn
from groundray.errors import GroundrayError
from groundray.locations import Location, location
from groundray.storage import write_lines

if TYPE_CHECKING:
    from groundray.metrics.scores import Predictions
    from groundray.systems.base import System


class Stage(StrEnum):
    retrieval = "retrieval"


class Whose(StrEnum):
    gold = "gold"
    own = "own"


class Format(StrEnum):
    jsonl = "jsonl"
    focus = "focus"


Only = Annotated[Stage | None, typer.Option(help="Choose the grounding, and write no reply.")]
History = Annotated[
    Whose, typer.Option(help="Earlier replies: the data's (own where it has none), or the model's.")
]


def predict(
    model: Model,
    data: Data,
    out: Annotated[
        Place, typer.Option(parser=target, help="The file to write; with --format focus, a folder.")
    ],
    index: Index = None,
    only: Only = None,
    form: Annotated[Format, typer.Option("--format", help="focus: the leaderboard's files.")] = (
        Format.jsonl
    ),
    history: History = Whose.gold,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Answer every turn of a file."""
    turns = read_turns(data)
    if form is Format.jsonl:
        _check_output(out, data)
    elif out.is_file():
        raise GroundrayError(f"{out} is a file; --format focus writes two files into a folder")
    system = open_system(model, index, overrides)
    [predictions] = _predict(system, [turns], only, history, address)
    if form is Format.focus:
        print(*write_leaderboard(out, turns, predictions), sep="\n")
    else:
        write_lines(out, (prediction.model_dump_json() for prediction in predictions))
        print(out)


def score(
    predictions: Annotated[Place, typer.Argument(parser=source, help="What `predict` wrote.")],
    data: Data,
    against: Annotated[
        Place | None, typer.Option(parser=source, help="Predictions to compare with.")
    ] = None,
    fail_under: Floors = None,
    as_json: AsJson = False,
) -> None:
    """Score predictions against the labels of the data."""
    _import_nltk_alone()
    turns, floors = _labelled_turns(data), parse_floors(fail_under)
    rival = read_predictions(against, turns) if against else None
    enforce(floors, _summarise(turns, read_predictions(predictions, turns), rival, as_json))


def evaluate(
    model: Model,
    data: Data,
    against: Annotated[
        str | None,
        typer.Option(
            parser=source_or_name, help="Another model, or its predictions, to compare with."
        ),
    ] = None,
    report: Annotated[
        Place | None, typer.Option(parser=target, help="Write an HTML report here.")
    ] = None,
    index: Index = None,
    only: Only = None,
    history: History = Whose.gold,
    candidates: Annotated[
        int, typer.Option(min=2, help="For Recall@k: the replies to rank, where a turn has none.")
    ] = 20,
    perplexity: Annotated[
        bool | None, typer.Option(help="Score the true replies too. Default: for chat systems.")
    ] = None,
    fail_under: Floors = None,
    as_json: AsJson = False,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Predict and score."""
    turns, floors = _labelled_turns(data), parse_floors(fail_under)
    if report:
        _check_output(report, data)
    system = open_system(model, index, overrides)
    contested = with_candidates(turns, candidates) if system.ranks and not only else turns

    def answers(model: "System[Any]") -> list[Grounding]:
        """Drawn candidates hold the true reply, so only the ranking is taken from them."""
        both = [turns, contested] if model.ranks and contested != turns else [turns]
        made = _predict(model, both, only, history, address)
        if not only and (model.chats if perplexity is None else perplexity):
            made[0] = _with_likelihoods(model, turns, made[0])
        return [
            one.model_copy(update={"ranking": other.ranking}) if isinstance(other, Reply) else one
            for one, other in zip(made[0], made[-1], strict=True)
        ]

    rival: Predictions | None = None
    if against and location(against).is_file():
        rival = read_predictions(location(against), turns)
    elif against:
        rival = answers(open_system(against, index, None))
    predictions = answers(system)
    summary = _summarise(contested, predictions, rival, as_json)
    if report:
        from groundray.report.page import write_report

        names = {"model": model, "data": data.name, "history": history.value, "against": against}
        write_report(report, names, system, turns, predictions, summary)
    enforce(floors, summary)


def _import_nltk_alone() -> None:
    """Where it can, it imports these for parts that no metric uses, which takes seconds."""
    spared: dict[str, Any] = dict.fromkeys({"sklearn", "scipy"} - sys.modules.keys())
    sys.modules.update(spared)
    import_module("nltk")
    for name in spared:
        del sys.modules[name]


def _check_output(out: Location, data: Location) -> None:
    if out.is_dir() or out.resolve() in (data.resolve(), data.resolve().parent):
        raise GroundrayError(f"{out} is a folder or the data itself; name a file to write")


def _labelled_turns(data: Location) -> list[Turn]:
    turns = read_turns(data)
    if not any(
        any((t.reply, t.must_contain, t.must_not_contain, t.kind))
        or (t.knowledge_index, t.persona_indices) != (None, None)
        for t in turns
    ):
        raise GroundrayError(f"{data}: no turn has a label to score against")
    return turns


def _predict(
    system: "System[Any]",
    sets: list[list[Turn]],
    only: Stage | None,
    history: Whose,
    address: str | None,
) -> list[list[Grounding]]:
    from groundray.training.prediction import Predictor, predict_turns

    predictor = Predictor(system, only is Stage.retrieval, history is Whose.own)
    with ray_session(address) if address else nullcontext() as cluster:
        return [predict_turns(predictor, turns, cluster) for turns in sets]


def _with_likelihoods(
    system: "System[Any]", turns: list[Turn], replies: list[Grounding]
) -> list[Grounding]:
    from groundray.bot import Bot

    own = [position for position, turn in enumerate(turns) if turn.reply]
    exact = Bot(system.override({"exact": True, "checks": False}))  # a shortlist has no such scores
    found = dict(
        zip(own, exact.likelihoods([turns[i] for i in own], [replies[i] for i in own]), strict=True)
    )
    return [one.model_copy(update={"likelihood": found.get(i)}) for i, one in enumerate(replies)]


def _summarise(
    turns: list[Turn], predictions: "Predictions", rival: "Predictions | None", as_json: bool
) -> dict[str, Any]:
    from groundray.metrics.scores import summarise

    summary = summarise(turns, group_dialogues(turns), predictions, rival)
    (print_json if as_json else print_scores)(summary)
    return summary
