from functools import partial
from typing import Annotated

import typer

from groundray.cli.options import (
    Address,
    AsJson,
    ChangedModel,
    Data,
    Index,
    Overrides,
    Place,
    open_system,
    source,
)
from groundray.cli.tables import print_json, print_sweep
from groundray.cluster.session import ray_session
from groundray.data.reading import read_turns
from groundray.progress import console
from groundray.training.space import Space, read_space


def sweep(
    model: ChangedModel,
    data: Data,
    space: Annotated[
        Place | None, typer.Option(parser=source, help="A YAML file of settings to try.")
    ] = None,
    index: Index = None,
    as_json: AsJson = False,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Try decoding settings, and write the best into the model."""
    turns = read_turns(data)
    grids = read_space(space) if space else Space()
    system = open_system(model, index, overrides)

    from groundray.training.sweep import sweep_model

    result = sweep_model(system, turns, grids, partial(ray_session, address))
    (print_json if as_json else print_sweep)(result)
    console.print(f"{model} now decodes with the best of these settings, by {result['metric']}")
