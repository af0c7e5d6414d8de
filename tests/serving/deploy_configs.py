"""Deploys serving/cpu.yaml as `serve deploy` does, and builds serving/gpu.yaml. Takes a model."""

import json
import sys
from pathlib import Path

import httpx

from groundray.cluster.session import ray_session
from groundray.serving.server import claim_port
from groundray.settings import read_yaml

with ray_session():
    from ray import serve
    from ray.serve._private.api import call_user_app_builder_with_args_if_necessary
    from ray.serve.context import _get_global_client
    from ray.serve.schema import ServeDeploySchema

    from groundray.serving.app import build

    cpu, gpu = (
        ServeDeploySchema(**read_yaml(Path(__file__).parents[2] / f"serving/{name}.yaml"))
        for name in ("cpu", "gpu")
    )
    for config in (cpu, gpu):
        config.applications[0].args["model"] = sys.argv[1]
    host = cpu.http_options.host
    port = claim_port(host, 0)
    serve.start(http_options={"host": host, "port": port})
    _get_global_client().deploy_apps(cpu, _blocking=True)
    turn = {"messages": [{"role": "user", "content": "When?"}], "knowledge": ["In 2006."]}
    url = f"http://{host}:{port}/v1/respond"
    statuses = [
        httpx.post(url, json=turn, headers=headers, timeout=60, trust_env=False).status_code
        for headers in ({}, {"Authorization": "Bearer s3same"})
    ]
    ingress = call_user_app_builder_with_args_if_necessary(build, gpu.applications[0].args)
    stages = [stage._bound_deployment for stage in ingress._bound_deployment.init_args[-2:]]
    print(json.dumps([statuses, [stage.ray_actor_options["num_gpus"] for stage in stages]]))
