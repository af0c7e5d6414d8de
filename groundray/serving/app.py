"""The Serve application: an ingress, and the two deployments that its flow calls."""

import os
from typing import Any

import ray
from pydantic import Field
from ray import serve

from groundray.cluster.session import FAST_SERVE, Cluster, current_cluster
from groundray.config import ReplicaConfig
from groundray.hardware import SHAPES_OF_SEARCH, SHAPES_OF_TEXT, kernel_caches, malloc_settings
from groundray.serving.access import Access
from groundray.serving.generation import Generation
from groundray.serving.ingress import Ingress
from groundray.serving.placement import Placement, place
from groundray.serving.retrieval import Retrieval
from groundray.settings import Settings
from groundray.systems import open_model
from groundray.systems.base import System

_INGRESS_REQUESTS = 100_000  # it refuses the surplus itself, so Serve must not queue any
_ENVIRONMENT = FAST_SERVE | {
    # Threads spin between two operations, but soon leave the cores to the other stage.
    "GOMP_SPINCOUNT": "3000",
    "TOKENIZERS_PARALLELISM": "false",
    **malloc_settings(),
}


class Arguments(Settings):
    """The `args` of a Serve config file."""

    model: str
    index: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


def build(arguments: Arguments) -> serve.Application:
    """The `import_path` of a Serve config file: `groundray.serving.app:build`."""
    index = {"index": arguments.index} if arguments.index else {}
    system = open_model(arguments.model, arguments.settings | index)
    system.prepare()
    return build_app(system, current_cluster(is_local=False), Access.from_environment())


def build_app(system: System[Any], cluster: Cluster, access: Access) -> serve.Application:
    serving = system.config.serving
    retrieval, generation = place(system.config, cluster)

    def deploy(kind: type, cpus: float, gpus: float, **options: Any) -> Any:
        resources = {"num_cpus": cpus, "num_gpus": gpus}
        shapes = SHAPES_OF_SEARCH if kind is Generation else SHAPES_OF_TEXT
        environment = replica_environment() | kernel_caches(shapes)
        return serve.deployment(
            name=kind.__name__.lower(),
            ray_actor_options=resources | {"runtime_env": {"env_vars": environment}},
            logging_config={"log_level": "WARNING", "enable_access_log": False},
            health_check_period_s=2,
            graceful_shutdown_timeout_s=serving.timeout_seconds,
            # In a rollout, old replicas answer until new ones are warm, if both fit.
            max_surge_percent=25 if _has_room(cluster, cpus, gpus) else 0,
            **options,
        )(kind)

    def stage(kind: type, replica: ReplicaConfig, placement: Placement) -> Any:
        return deploy(
            kind,
            placement.cpus,
            placement.gpus,
            max_ongoing_requests=replica.max_requests,
            autoscaling_config=_autoscaling(replica, placement),
        ).bind(system, placement.threads)

    ingress = deploy(
        Ingress, 0, 0, num_replicas=serving.ingress_replicas, max_ongoing_requests=_INGRESS_REQUESTS
    )
    application: serve.Application = ingress.bind(
        system,
        access,
        stage(Retrieval, serving.retrieval, retrieval),
        stage(Generation, serving.generation, generation),
    )
    return application


def replica_environment() -> dict[str, str]:
    return {key: os.environ.get(key, value) for key, value in _ENVIRONMENT.items()}


def _has_room(cluster: Cluster, cpus: float, gpus: float) -> bool:
    if not cluster.is_local:  # it may grow
        return True
    free = ray.available_resources()
    return bool(free.get("CPU", 0) >= cpus and free.get("GPU", 0) >= gpus)


def _autoscaling(replica: ReplicaConfig, placement: Placement) -> dict[str, Any]:
    window = min(30.0, max(1.0, replica.upscale_seconds))
    return {
        "min_replicas": replica.min_replicas,
        "max_replicas": placement.max_replicas,
        "target_ongoing_requests": placement.target_requests,
        "upscale_delay_s": replica.upscale_seconds,
        "downscale_delay_s": replica.downscale_seconds,
        "look_back_period_s": window,
        "metrics_interval_s": window / 2,
    }
