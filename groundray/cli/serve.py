import signal
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from groundray.cli.options import Address, Index, Model, Overrides, open_system
from groundray.cluster.session import ray_session
from groundray.errors import GroundrayError
from groundray.progress import console

if TYPE_CHECKING:
    from groundray.serving.server import Server

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(
    model: Model,
    index: Index = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Serve a model over HTTP until Ctrl-C. SIGUSR1 rolls out what MODEL then holds.

    A host other than loopback needs an API key in GROUNDRAY_API_KEY.
    """
    from groundray.serving.access import Access

    access = Access.from_environment()
    access.check_host(host)
    system = open_system(model, index, overrides)
    console.print(f"Starting Ray and loading {model}, which can take a minute or two.")

    from groundray.serving.server import running_server

    rollouts: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _: rollouts.append(number))
    connect = partial(ray_session, address, logs=True)
    with running_server(system, host, port, connect, access) as server:
        print(server.url, flush=True)
        console.print(f"Serving {model}: open {server.url} to chat. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(0.2)
                if rollouts:
                    rollouts.clear()
                    _roll_out(server, model, index, overrides)
        console.print("Finishing the open requests. Ctrl-C again drops them.")
        with suppress(KeyboardInterrupt):
            server.drain()


def _roll_out(server: "Server", model: str, index: Index, overrides: Overrides) -> None:
    console.print(f"Rolling out {model}.")
    try:
        system = open_system(model, index, overrides)
        system.prepare()
        server.deploy(system)
    except (GroundrayError, OSError) as error:
        console.print(f"The rollout failed, and the old model stays: {error}")
    else:
        console.print(f"Rolled out {model}.")
