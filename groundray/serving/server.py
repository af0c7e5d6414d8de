"""Bringing the application up on a cluster, and down again."""

import asyncio
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from groundray.cluster.capacity import Needs, await_room
from groundray.cluster.session import Cluster, Connect
from groundray.cluster.sharing import require_model
from groundray.errors import GroundrayError, last_line
from groundray.serving.access import Access
from groundray.serving.placement import place
from groundray.systems.base import System

APPLICATION = "groundray"
_FLUSH_SECONDS = 1  # for Serve's proxy to pass on the last replies


def claim_port(host: str, port: int) -> int:
    """Refuse a port that is taken before anything slow starts. Port 0 picks a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise GroundrayError(f"cannot listen on {host}:{port}: {error.strerror}") from None


class Server:
    def __init__(self, url: str, cluster: Cluster, access: Access) -> None:
        self.url, self._cluster, self._access = url, cluster, access
        self._system: System[Any] | None = None

    def deploy(self, system: System[Any]) -> None:
        """Replace the running model, if there is one. It comes back if the new one fails."""
        from ray import serve

        from groundray.serving.app import build_app

        require_model(self._cluster, system)
        try:
            serve.run(build_app(system, self._cluster, self._access), name=APPLICATION)
        except RuntimeError as error:
            if previous := self._system:  # one of the two stages may have been replaced
                self._system = None
                self.deploy(previous)
            raise GroundrayError(f"the model did not start: {last_line(error)}") from error
        self._system = system

    def drain(self) -> None:
        """Refuse new requests, and return once the others are answered."""
        from ray import serve

        async def everywhere() -> list[int]:
            return await serve.get_app_handle(APPLICATION).broadcast("drain").results_async()

        if any(asyncio.run(everywhere())):
            time.sleep(_FLUSH_SECONDS)


@contextmanager
def running_server(
    system: System[Any], host: str, port: int, connect: Connect, access: Access
) -> Iterator[Server]:
    """Yields once the application answers."""
    access.check_host(host)
    system.prepare()
    port = claim_port(host, port)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with connect() as cluster:
        from ray import serve

        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        # What is in use may be held by the application that this one replaces.
        cluster = await_room(cluster, "serving", partial(_least_replicas, system), idle=False)
        quiet = {"log_level": "ERROR", "enable_access_log": False}
        serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
        try:
            server = Server(url, cluster, access)
            server.deploy(system)
            yield server
        finally:
            if not cluster.is_local:  # a local cluster is about to end
                serve.delete(APPLICATION)


def _least_replicas(system: System[Any], cluster: Cluster) -> Needs:
    stages = system.config.serving.retrieval, system.config.serving.generation
    placed = zip(place(system.config, cluster), stages, strict=True)
    return [(one.cpus, one.gpus) for one, stage in placed for _ in range(stage.min_replicas)]


@contextmanager
def serving(system: System[Any], host: str, port: int, connect: Connect) -> Iterator[str]:
    """The URL of a server with no key, for a caller on this machine."""
    with running_server(system, host, port, connect, Access()) as server:
        yield server.url
