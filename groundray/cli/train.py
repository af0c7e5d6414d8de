from functools import partial
from typing import Annotated

import typer

from groundray.cli.options import (
    Address,
    Overrides,
    Place,
    parse_overrides,
    source,
    source_or_name,
    target,
)
from groundray.cluster.session import ray_session
from groundray.data.reading import stream_turns
from groundray.data.spool import Spool
from groundray.systems import DEFAULT_SYSTEM, new_system


def train(
    train_file: Annotated[Place, typer.Option("--train", parser=source, help="Turns to train on.")],
    out: Annotated[Place, typer.Option(parser=target, help="The model folder to write.")],
    system: Annotated[
        str,
        typer.Argument(
            metavar="[SYSTEM | RECIPE.yaml]", parser=source_or_name, help="What to train."
        ),
    ] = DEFAULT_SYSTEM,
    valid_file: Annotated[
        Place | None,
        typer.Option(
            "--valid",
            parser=source,
            help="Turns that pick the best epoch. Default: split off --train.",
        ),
    ] = None,
    index: Annotated[
        Place | None,
        typer.Option(parser=source, help="Give turns that have no knowledge passages from here."),
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Workers, each with one GPU if any.")] = None,
    max_steps: Annotated[int | None, typer.Option(help="Steps for each network, at most.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a finished model or a different run.")
    ] = False,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Train a model. The same command resumes an interrupted run."""
    turns = Spool(stream_turns(train_file, "train"))
    valid = Spool(stream_turns(valid_file) if valid_file else [])
    shorthands = {"training.workers": workers, "training.max_steps": max_steps}
    given = {key: value for key, value in shorthands.items() if value is not None}
    untrained = new_system(system, parse_overrides(overrides) | given)

    from groundray.retrieval.index.search import PassageIndex
    from groundray.retrieval.sourcing import with_sources
    from groundray.training.run import train_system

    if index:
        passages = PassageIndex(index, untrained.hardware())
        turns, valid = (Spool(with_sources(own, passages)) for own in (turns, valid))
    train_system(untrained, turns, valid, out, partial(ray_session, address), overwrite)
    print(out)
