"""Bringing the application up on a cluster, and down again."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from groundray.cluster.session import Connect
from groundray.errors import GroundrayError, last_line
from groundray.systems.base import System

APPLICATION = "groundray"


def claim_port(host: str, port: int) -> int:
    """Refuse a port that is taken before anything slow starts. Port 0 picks a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise GroundrayError(f"cannot listen on {host}:{port}: {error.strerror}") from None


@contextmanager
def serving(system: System[Any], host: str, port: int, connect: Connect) -> Iterator[str]:
    """Yield the URL once the application answers."""
    system.prepare()
    port = claim_port(host, port)
    with connect() as cluster:
        from ray import serve

        from groundray.serving.app import build_app

        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        quiet = {"log_level": "WARNING", "enable_access_log": False}
        application = build_app(system, cluster)
        serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
        try:
            try:
                serve.run(application, name=APPLICATION)
            except RuntimeError as error:
                raise GroundrayError(f"the server did not start: {last_line(error)}") from error
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            if not cluster.is_local:  # a local cluster is about to end
                serve.delete(APPLICATION)
