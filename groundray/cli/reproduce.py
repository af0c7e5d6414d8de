from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from groundray.cli.options import Address, AsJson, Overrides, Place, parse_overrides, source, target
from groundray.cli.tables import print_json, print_table
from groundray.cluster.session import ray_session
from groundray.data.reading import read_turns, stream_turns
from groundray.data.spool import Spool
from groundray.errors import GroundrayError
from groundray.storage import MANIFEST
from groundray.systems import new_system, open_model

_SHORT_EPOCHS, _LONG_EPOCHS = 5, 30


def reproduce(
    train_file: Annotated[Place, typer.Option("--train", parser=source, help="Turns to train on.")],
    valid_file: Annotated[Place, typer.Option("--valid", parser=source, help="Turns to score.")],
    out: Annotated[
        Place, typer.Option(parser=target, help="Where models are kept, to be reused.")
    ] = Path("groundray-reproduce"),
    epochs: Annotated[
        int, typer.Option(min=0, help="BART epochs that may be spent on a model. 0 trains nothing.")
    ] = _LONG_EPOCHS,
    max_steps: Annotated[int | None, typer.Option(help="Steps for each network, at most.")] = None,
    turns: Annotated[int | None, typer.Option(min=1, help="Score only the first turns.")] = None,
    model: Annotated[
        Place | None,
        typer.Option(parser=source, help="A trained `paper` to stand for the 5-epoch model."),
    ] = None,
    as_json: AsJson = False,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Measure every table of the paper, beside the published figures."""
    train, valid = Spool(stream_turns(train_file, "train")), read_turns(valid_file)[:turns]
    changes = parse_overrides(overrides) | ({"training.max_steps": max_steps} if max_steps else {})

    from groundray.metrics.scores import METRICS
    from groundray.training.identity import Identity
    from groundray.training.reproduce import Reproduction
    from groundray.training.run import train_system

    def opened(folder: Place) -> Any:
        system = open_model(folder, {"exact": True})
        if system.name != "paper":
            raise GroundrayError(f"{folder} is a model of {system.name!r}, not of 'paper'")
        return system

    def trained(count: int) -> Any:
        system = new_system("paper", changes | {"generator.epochs": count})
        # Named by all that decides its weights, so that only the same model is ever reused.
        folder = out / f"paper-{count}-epochs-{Identity(system, train, []).digest()}"
        if not (folder / MANIFEST).exists():
            train_system(system, train, [], folder, partial(ray_session, address))
        return opened(folder)

    short = opened(model) if model else trained(min(epochs, _SHORT_EPOCHS)) if epochs else None
    long = trained(min(epochs, _LONG_EPOCHS)) if epochs > _SHORT_EPOCHS else None
    untuned: Any = new_system("paper", changes | {"exact": True})
    rows = list(Reproduction(valid, untuned, short, long).rows())
    budget = {
        "turns": len(valid),
        "short_epochs": short and short.config.generator.epochs,
        "long_epochs": long and long.config.generator.epochs,
        "max_steps": short and short.config.training.max_steps,
    }
    if as_json:
        print_json(budget | {"rows": [row._asdict() for row in rows]})
        return
    print_table(
        ["Table", "Setting", "Metric", "Published", "Measured"],
        [
            (*row[:2], METRICS[row.metric].title, row.published, _or_not_run(row.measured))
            for row in rows
        ],
    )
    spent = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in budget.items() if value)
    print(f"\nMeasured with {spent}.")
    print(
        f"The published figures are for the full FoCus data and {_SHORT_EPOCHS} (short) or "
        f"{_LONG_EPOCHS} (long) epochs; those for other data are not comparable."
    )


def _or_not_run(measured: float | None) -> float | str:
    return "not run" if measured is None else measured
