import time
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from groundray.cli.options import Address, Model, Overrides, parse_overrides
from groundray.cluster.session import ray_session
from groundray.progress import console
from groundray.systems import open_model

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(
    model: Model,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Serve a model over HTTP until Ctrl-C."""
    system = open_model(model, parse_overrides(overrides))

    from groundray.serving.server import serving

    with serving(system, host, port, partial(ray_session, address)) as url:
        print(url, flush=True)
        console.print(f"Serving {model}: POST {url}/v1/respond. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
