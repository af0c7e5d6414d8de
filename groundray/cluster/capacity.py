"""Waiting for a cluster to have room, but only while it may come to have it."""

import json
import time
from collections.abc import Callable
from typing import Any

from groundray.cluster.session import Cluster, current_cluster
from groundray.errors import GroundrayError
from groundray.progress import console

Needs = list[tuple[float, float]]  # the CPUs and the GPUs of each process

_AUTOSCALER_SECONDS = 45  # it acts every 5, but on a new cluster it may still be starting
_QUIET_SECONDS = 4


def await_room(
    cluster: Cluster,
    what: str,
    plan: Callable[[Cluster], Needs],
    patience: float = _AUTOSCALER_SECONDS,
    idle: bool = True,
) -> Cluster:
    """The cluster, once its plan fits: if `idle`, into what nothing else is using.

    Raises after `patience` seconds with no node on its way.
    """
    if cluster.is_local:
        cluster.require(what, *map(sum, zip(*plan(cluster), strict=True)))
        return cluster
    from ray.util import placement_group, remove_placement_group

    started = hopeful = time.time()
    said = ""
    while True:
        needs = plan(cluster := current_cluster(is_local=False))
        # Asking is also what makes an autoscaler add nodes.
        group = placement_group([{"CPU": cpus, "GPU": gpus} for cpus, gpus in needs])
        try:
            while plan(cluster := current_cluster(is_local=False)) == needs:
                if group.wait(1) or (not idle and _fits(needs)):
                    return current_cluster(is_local=False)  # a node may have joined in the wait
                if _fits(needs):
                    hopeful, awaited = time.time(), "other work on the cluster to end"
                elif _is_growing(started):
                    hopeful, awaited = time.time(), "the nodes that the autoscaler is adding"
                elif time.time() - hopeful < patience:
                    awaited = f"up to {patience:g} s for a node to be added"
                else:
                    raise GroundrayError(
                        f"{what} needs {_describe(needs)}; the cluster has {cluster.cpus:g} CPUs "
                        f"and {cluster.gpus:g} GPUs, and is adding no nodes"
                    )
                if said != awaited and time.time() - started > _QUIET_SECONDS:
                    said = awaited
                    console.print(f"{what} needs {_describe(needs)}: waiting for {awaited}")
        finally:
            remove_placement_group(group)


def await_inference_room(cluster: Cluster, what: str, on_gpu: bool) -> Cluster:
    """For one worker. More are started as far as they fit."""
    return await_room(cluster, what, lambda now: [(now.inference_cpus(on_gpu), int(on_gpu))])


def _describe(needs: Needs) -> str:
    cpus, gpus = map(sum, zip(*needs, strict=True))
    return f"{cpus:g} CPUs and {gpus:g} GPUs for {len(needs)} process{'es' * (len(needs) > 1)}"


def _fits(needs: Needs) -> bool:
    """On the present nodes, were they idle."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    free = [(node.get("CPU", 0) + 1e-6, node.get("GPU", 0) + 1e-6) for node in nodes]
    for cpus, gpus in sorted(needs, reverse=True):
        if not (room := next((f for f in free if f[0] >= cpus and f[1] >= gpus), None)):
            return False
        free[free.index(room)] = room[0] - cpus, room[1] - gpus
    return True


def _is_growing(since: float) -> bool:
    """Ray does not tell a job the autoscaler's limits, only what it is doing."""
    import ray
    from ray.autoscaler.v2.sdk import get_cluster_status
    from ray.autoscaler.v2.utils import is_autoscaler_v2
    from ray.experimental.internal_kv import _internal_kv_get

    if is_autoscaler_v2(fetch_from_server=True):
        status = get_cluster_status(str(ray.get_runtime_context().gcs_address))
        refused = [one for one in status.failed_launches if one.request_ts_s >= since]
        return bool(status.pending_launches or status.pending_nodes or refused)
    stored = _internal_kv_get("__autoscaling_status") or "{}"
    report: dict[str, Any] = json.loads(stored).get("autoscaler_report", {})
    return bool(report.get("pending_launches") or report.get("pending_nodes"))
