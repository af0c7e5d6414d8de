"""Making sure that every node sees the files that the driver does, by having each one look."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groundray.cluster.session import Cluster
from groundray.errors import GroundrayError
from groundray.locations import Location, location
from groundray.retrieval.index.layout import MANIFEST as INDEX_MANIFEST
from groundray.storage import MANIFEST

if TYPE_CHECKING:
    from groundray.systems.base import System


def require_model(cluster: Cluster, system: "System[Any]") -> None:
    """Its folder, index and first stage, and the folders of the networks that it does not hold."""
    files = [system.folder / MANIFEST] if system.folder else []
    files += [location(system.config.index) / INDEX_MANIFEST] if system.config.index else []
    files += [location(first) / MANIFEST] if (first := system.config.first_stage.model) else []
    require_shared(cluster, [*files, *base_files(system.outside_bases())])


def base_files(bases: Iterable[str]) -> list[Location]:
    return [Path(base, "config.json") for base in bases if Path(base).is_dir()]


def require_shared(cluster: Cluster, files: Iterable[Location]) -> None:
    if cluster.is_local:
        return
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    look = ray.remote(num_cpus=0)(_look)
    nodes = [node for node in ray.nodes() if node["Alive"]]
    for file in files:
        answers = [
            look.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(file)
            for node in nodes
        ]
        expected = _look(file)
        for node, seen in zip(nodes, ray.get(answers), strict=True):
            if seen != expected:
                remedy = (
                    "use s3://, gs:// or a folder that every node mounts at the same path"
                    if isinstance(file, Path)
                    else f"give it the same endpoint and credentials ({seen})"
                )
                raise GroundrayError(
                    f"the node {node['NodeManagerAddress']} does not see {file.parent} "
                    f"as this process does; {remedy}"
                )


def _look(file: Location) -> str:
    try:
        return f"checksum {hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
    except (OSError, GroundrayError) as error:
        return str(error)
