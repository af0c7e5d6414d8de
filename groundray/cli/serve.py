import time
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from groundray.cli.options import Address, Index, Model, Overrides, open_system
from groundray.cluster.session import ray_session
from groundray.progress import console

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(
    model: Model,
    index: Index = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Serve a model over HTTP until Ctrl-C."""
    system = open_system(model, index, overrides)

    from groundray.serving.server import serving

    with serving(system, host, port, partial(ray_session, address)) as url:
        print(url, flush=True)
        console.print(f"Serving {model}: POST {url}/v1/respond. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
