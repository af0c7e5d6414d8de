"""The deployment that speaks HTTP."""

import asyncio
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.handle import DeploymentHandle

from groundray.serving.access import Access
from groundray.serving.admission import Admission
from groundray.serving.api import build_api
from groundray.serving.backend import Backend
from groundray.serving.gate import Gate
from groundray.serving.metrics import Metrics
from groundray.systems.base import System


@serve.ingress()
class Ingress:
    def __init__(
        self,
        system: System[Any],
        access: Access,
        retrieval: DeploymentHandle[Any],
        generation: DeploymentHandle[Any],
    ) -> None:
        # A Serve config file sets the host out of our sight, and no public call returns it.
        client: Any = _get_global_client()
        access.check_host(client.http_config.host or "localhost")
        config, replica = system.config, serve.get_replica_context()
        model = system.folder.name if system.folder else system.name
        metrics = Metrics(model, replica.replica_id.unique_id)
        self._admission = Admission(config.serving, replica.app_name, metrics)
        self._watching = asyncio.create_task(self._admission.watch())
        backend = Backend(system, retrieval, generation, metrics)
        self._api = build_api(config, model, backend, self._admission, metrics)
        self._api.add_middleware(Gate, config.serving, access, self._admission, metrics)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> int:
        return await self._admission.drain()
