"""A connection to Ray: a private local cluster, or an existing one.

Ray reads some settings when it is imported, so enter a session before importing it.
"""

import logging
import os
import secrets
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from groundray.errors import GroundrayError

_MOST_SEARCH_THREADS = 4
_LOCAL_DRIVER = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray's services on 127.0.0.1
    "RAY_AUTH_MODE": "token",  # Serve replicas listen on every interface, whatever we ask
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_SERVE_ENABLE_HA_PROXY": "0",  # it listens on every interface
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_worker_niceness": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
# These halve the cost of a hop between deployments.
FAST_SERVE = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
}
_EVERY_PROCESS = FAST_SERVE | {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # each report waits for the next check
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True)
class Cluster:
    is_local: bool
    cpus: float
    gpus: float
    cpus_per_node: float  # of the largest

    def uses_gpu(self, device: str) -> bool:
        if device == "cuda" and self.is_local and not self.gpus:
            raise GroundrayError("device=cuda, but this machine has no GPU")
        return device == "cuda" or (device == "auto" and self.gpus > 0)

    def cpu_share(self, processes: int) -> float:
        """An equal share of the CPUs that fits on one node. Ray takes no fractions above 1."""
        share = min(self.cpus / processes, self.cpus_per_node) or 1
        return int(share) or int(share * 100) / 100

    def inference_cpus(self, on_gpu: bool) -> float:
        """A search gains little from more threads, so a larger machine runs several."""
        return 1 if on_gpu else min(_MOST_SEARCH_THREADS, self.cpu_share(1))

    def inference_workers(self, on_gpu: bool) -> int:
        return max(1, int(self.gpus if on_gpu else self.cpus // self.inference_cpus(on_gpu)))

    def require(self, what: str, cpus: float, gpus: float) -> None:
        """A local cluster cannot grow, so a larger request would wait for ever."""
        for unit, needed, present in (("CPUs", cpus, self.cpus), ("GPUs", gpus, self.gpus)):
            if self.is_local and needed > present + 1e-6:
                raise GroundrayError(
                    f"{what} needs {needed:g} {unit}; this machine has {present:g}"
                )


# Lets a command check all its input before it starts or joins a cluster.
Connect = Callable[[], AbstractContextManager[Cluster]]


@contextmanager
def ray_session(address: str | None = None, logs: bool = False) -> Iterator[Cluster]:
    """With `logs`, what the workers print is shown here."""
    os.environ.update({key: os.environ.get(key, value) for key, value in _EVERY_PROCESS.items()})
    if address == "local":  # Ray would start one of its own, without our safeguards
        address = None
    if logs:
        os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # lines that differ only in a request id
        os.environ.setdefault("PYTHONWARNINGS", "ignore::DeprecationWarning")  # Ray's, of itself
    logs = logs or bool(os.environ.get("GROUNDRAY_DEBUG"))
    with _joined(address, logs) if address else _local(logs):
        yield current_cluster(is_local=not address)


def current_cluster(is_local: bool) -> Cluster:
    import ray

    resources = ray.cluster_resources()
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    return Cluster(is_local, resources.get("CPU", 0), resources.get("GPU", 0), largest)


def _init(address: str, env_vars: dict[str, str], **options: Any) -> None:
    import ray

    ray.init(
        address,
        runtime_env={"env_vars": {key: os.environ[key] for key in _EVERY_PROCESS} | env_vars},
        logging_level=logging.ERROR,
        **options,
    )
    if threading.current_thread() is threading.main_thread():
        # Ray's own handler would skip the clean-up that Ctrl-C gets.
        for stop in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) is not signal.SIG_IGN:
                signal.signal(stop, signal.default_int_handler)


@contextmanager
def _joined(address: str, logs: bool) -> Iterator[None]:
    import ray

    try:
        if address != "auto":  # Ray itself would keep trying for many minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname, place.port or 6379), timeout=10).close()
        _init(address, {}, log_to_driver=logs)
    except (OSError, ValueError) as error:
        raise GroundrayError(f"cannot join Ray at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _local(logs: bool) -> Iterator[None]:
    if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
        raise RuntimeError("Ray was imported before ray_session, and would not stay on loopback")
    private, environment = private_home()
    os.environ.update(environment)
    os.environ.pop("RAY_AUTH_TOKEN", None)
    home = str(Path.home())
    try:
        os.environ["HOME"] = str(private)
        try:
            _init(
                "local",
                {"HOME": home},
                _node_ip_address="127.0.0.1",
                _temp_dir=str(private),
                include_dashboard=False,
                log_to_driver=logs,
            )
        finally:
            os.environ["HOME"] = home
        yield
    finally:
        _shut_down(private)
        if not os.environ.get("GROUNDRAY_DEBUG"):
            shutil.rmtree(private, ignore_errors=True)


def private_home() -> tuple[Path, dict[str, str]]:
    """A new folder to be HOME while Ray starts, and the variables that keep it on this machine."""
    private = Path(tempfile.mkdtemp(prefix="gr-", dir=_short_temporary_folder()))
    (private / "token").write_text(secrets.token_hex(32))
    # Ray asks cloud metadata addresses where it runs, unless the home folder has this file.
    (private / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return private, _LOCAL_DRIVER | {"RAY_AUTH_TOKEN_PATH": str(private / "token")}


def _short_temporary_folder() -> str:
    """Ray's socket paths may not pass 107 bytes, of which it takes about 70."""
    folder = tempfile.gettempdir()
    return folder if len(folder) <= 24 else "/tmp"


def _shut_down(private: Path) -> None:
    """Ray's shutdown returns before its workers have gone, and busy ones may outlive it."""
    import ray

    started = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(private) in argument for argument in child.cmdline()):
                started += [child, *child.children(recursive=True)]
    try:
        ray.shutdown()
    finally:
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(started, timeout=3)
