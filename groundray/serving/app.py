"""The Serve application: an ingress, and the two deployments that its flow calls."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from groundray.cluster.session import Cluster
from groundray.config import ReplicaConfig
from groundray.dialogue import Grounding, Reply, Turn
from groundray.serving.api import build_api
from groundray.serving.generation import Generation
from groundray.serving.retrieval import Retrieval
from groundray.stages import Ports
from groundray.systems.base import System

_INGRESS_REQUESTS = 1024


@serve.ingress()
class Ingress:
    def __init__(
        self,
        system: System[Any],
        retrieval: DeploymentHandle[Any],
        generation: DeploymentHandle[Any],
    ) -> None:
        self._system, self._retrieval, self._generation = system, retrieval, generation

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_api(self._system, Ports(self._retrieve, self._generate), self._ready)

    async def _retrieve(self, turns: Sequence[Turn]) -> list[Grounding]:
        return list(await asyncio.gather(*map(self._retrieval.ground.remote, turns)))

    async def _generate(self, turns: Sequence[Turn], chosen: Sequence[Grounding]) -> list[Reply]:
        return list(await asyncio.gather(*map(self._generation.generate.remote, turns, chosen)))

    async def _ready(self) -> None:
        await asyncio.gather(self._retrieval.ready.remote(), self._generation.ready.remote())


def build_app(system: System[Any], cluster: Cluster) -> serve.Application:
    serving = system.config.serving
    on_gpu = cluster.uses_gpu(system.config.device)
    threads = max(1, int(cluster.inference_cpus(on_gpu)))

    def resources(replica: ReplicaConfig) -> tuple[float, float]:
        # A request keeps one stage busy at a time, so each reserves half the cores that it uses.
        cpus = replica.cpus or threads / 2
        return int(cpus) or cpus, replica.gpus if on_gpu else 0

    def deploy(stage: type, replica: ReplicaConfig) -> Any:
        cpus, gpus = resources(replica)
        deployment = serve.deployment(
            name=stage.__name__.lower(),
            ray_actor_options={"num_cpus": cpus, "num_gpus": gpus},
            max_ongoing_requests=replica.max_requests,
            autoscaling_config=_autoscaling(replica),
            logging_config={"enable_access_log": False},
        )(stage)
        return deployment.bind(system, max(1, int(replica.cpus or threads)))

    least = [
        [amount * replica.min_replicas for amount in resources(replica)]
        for replica in (serving.retrieval, serving.generation)
    ]
    cluster.require("serving", *map(sum, zip(*least, strict=True)))
    ingress = serve.deployment(
        name="ingress",
        ray_actor_options={"num_cpus": 0},
        max_ongoing_requests=_INGRESS_REQUESTS,
        logging_config={"enable_access_log": False},
    )(Ingress)
    return ingress.bind(
        system, deploy(Retrieval, serving.retrieval), deploy(Generation, serving.generation)
    )


def _autoscaling(replica: ReplicaConfig) -> dict[str, Any]:
    window = min(30.0, max(1.0, replica.upscale_seconds))
    return {
        "min_replicas": replica.min_replicas,
        "max_replicas": replica.max_replicas,
        "target_ongoing_requests": replica.target_requests,
        "upscale_delay_s": replica.upscale_seconds,
        "downscale_delay_s": replica.downscale_seconds,
        "look_back_period_s": window,
        "metrics_interval_s": window / 2,
    }
