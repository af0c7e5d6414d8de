"""What a replica reserves, how many threads it runs, and how many replicas there may be."""

from dataclasses import dataclass, replace

from groundray.cluster.session import Cluster
from groundray.config import ReplicaConfig, SystemConfig


@dataclass(frozen=True)
class Placement:
    cpus: float
    gpus: float
    threads: int
    max_replicas: int
    target_requests: float


def place(config: SystemConfig, cluster: Cluster) -> tuple[Placement, Placement]:
    """Of retrieval and of generation. Raises if a local cluster is too small for them."""
    on_gpu = cluster.uses_gpu(config.device)
    stages = config.serving.retrieval, config.serving.generation
    wanted = [_wanted(stage, cluster, on_gpu) for stage in stages]
    cpus = sum(p.cpus * stage.min_replicas for p, stage in zip(wanted, stages, strict=True))
    gpus = sum(p.gpus * stage.min_replicas for p, stage in zip(wanted, stages, strict=True))
    cluster.require("serving", cpus, gpus)

    def fitted(placement: Placement, stage: ReplicaConfig) -> Placement:
        if not cluster.is_local:
            return placement
        more = (cluster.cpus - cpus) / placement.cpus
        if on_gpu:
            more = min(more, (cluster.gpus - gpus) / placement.gpus)
        elif stage.cpus is None:  # replicas that share cores only split each other's batches
            more = min(more, cluster.cpus // placement.threads - stage.min_replicas)
        most = stage.min_replicas + max(0, int(more + 1e-6))
        return replace(placement, max_replicas=min(stage.max_replicas, most))

    return fitted(wanted[0], stages[0]), fitted(wanted[1], stages[1])


def _wanted(stage: ReplicaConfig, cluster: Cluster, on_gpu: bool) -> Placement:
    # Half the cores at most: two replicas that both want them all slow each other badly.
    usual = min(cluster.inference_cpus(on_gpu), max(1, cluster.cpus_per_node // 2))
    threads = stage.threads or max(1, int(stage.cpus or usual))
    # The stages share their cores. A machine that cannot grow also keeps room for a rollout.
    cpus = stage.cpus or threads / (4 if cluster.is_local else 2)
    # A CPU gains little from a large batch, so another replica helps far sooner.
    target = stage.target_requests or max(1, stage.batch_size / (2 if on_gpu else 8))
    gpus = stage.gpus if on_gpu else 0
    return Placement(int(cpus) or cpus, gpus, threads, stage.max_replicas, target)
