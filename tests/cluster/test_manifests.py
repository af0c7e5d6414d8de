"""The files that an operator applies, and the commands in them. No cloud is called."""

import re
import shlex
import tarfile
from copy import deepcopy
from pathlib import Path
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml

from groundray.cli.options import parse_overrides
from groundray.settings import read_yaml
from groundray.systems import DEFAULT_SYSTEM, new_system
from tests.cluster.parsing import parse

ROOT = Path(__file__).parents[2]
FILES = {path.name: read_yaml(path) for path in sorted(ROOT.glob("cluster/*.yaml"))}
MANIFESTS = [name for name, content in FILES.items() if "kind" in content]
LAUNCHERS = [name for name in FILES if name not in MANIFESTS]
IMAGE_ROOT = "/opt/groundray/"


@pytest.fixture(scope="module")
def schemas(public_data):
    with tarfile.open(public_data / "kuberay-crds.tar.xz") as archive:
        files = [archive.extractfile(one) for one in archive if one.name.endswith(".yaml")]
        specs = [yaml.load(file, yaml.CSafeLoader)["spec"] for file in files]
    return {
        (f"{spec['group']}/{version['name']}", spec["names"]["kind"]): closed(
            version["schema"]["openAPIV3Schema"]
        )
        for spec in specs
        for version in spec["versions"]
    }


def closed(schema):
    """Kubernetes drops or refuses a field that it does not know, which JSON Schema allows."""
    if "properties" in schema:
        schema["additionalProperties"] = False
    parts = [schema.get("items"), schema.get("additionalProperties")]
    for part in filter(None, [*parts, *schema.get("properties", {}).values()]):
        closed(part)
    return schema


def validate(manifest, schemas):
    jsonschema.Draft4Validator(schemas[manifest["apiVersion"], manifest["kind"]]).validate(manifest)


def cluster_of(manifest):
    spec = manifest["spec"]
    return spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec


def containers(group):
    return group["template"]["spec"]["containers"]


def most_gpus(manifest):
    return sum(
        group["maxReplicas"] * containers(group)[0]["resources"]["limits"]["nvidia.com/gpu"]
        for group in cluster_of(manifest)["workerGroupSpecs"]
    )


def check_command(words):
    """Parses a command, and the one that it submits. Returns a system with its settings."""
    given = parse(words)
    if words[0] == "submit":
        return check_command(list(given["command"]))
    recipe = given.get("system", DEFAULT_SYSTEM).removeprefix(IMAGE_ROOT)
    workers = {"training.workers": given["workers"]} if given.get("workers") else {}
    recipe = str(ROOT / recipe) if recipe.endswith(".yaml") else recipe
    return new_system(recipe, parse_overrides(given.get("overrides")) | workers)


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_is_valid_and_a_misspelt_one_is_not(name, schemas):
    validate(FILES[name], schemas)
    misspelt = deepcopy(FILES[name])
    containers(cluster_of(misspelt)["workerGroupSpecs"][0])[0]["resources"]["limit"] = {}
    with pytest.raises(jsonschema.ValidationError, match="'limit' was unexpected"):
        validate(misspelt, schemas)


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_has_a_token_a_private_dashboard_and_no_root(name):
    cluster = cluster_of(FILES[name])
    head = cluster["headGroupSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert head["serviceType"] == "ClusterIP"
    assert not head.keys() & {"enableIngress", "ingressOptions", "headService"}
    assert f"\nray=={cluster['rayVersion']}\n" in (ROOT / "infra/constraints.txt").read_text()
    for group in [head, *cluster["workerGroupSpecs"]]:
        assert all(one["securityContext"]["runAsNonRoot"] for one in containers(group))


def test_the_job_trains_on_all_its_gpus_and_then_shuts_down():
    job = FILES["rayjob.yaml"]
    program, *words = shlex.split(job["spec"]["entrypoint"])
    assert (program, parse(words)["address"]) == ("groundray", "auto")
    config = check_command(words).config
    assert config.device == "cuda" and config.training.workers == most_gpus(job) > 1
    assert job["spec"]["shutdownAfterJobFinishes"]


@pytest.mark.parametrize("name", LAUNCHERS)
def test_a_launcher_file_is_valid_with_a_token_spot_workers_and_a_private_dashboard(name):
    from ray.autoscaler._private.util import prepare_config, validate_config
    from ray.scripts.scripts import start

    config = prepare_config(FILES[name])
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert not config["head_setup_commands"] + config["worker_setup_commands"]
    types = config["available_node_types"]
    assert {kind: "spot" in str(types[kind]).lower() for kind in types} == {
        "head": False,
        "gpu": True,
    }
    lines = (config[f"{role}_start_ray_commands"][-1] for role in ("head", "worker"))
    head, worker = (start.make_context("start", shlex.split(line)[2:]).params for line in lines)
    assert head["dashboard_host"] == "127.0.0.1" and head["autoscaling_config"]
    assert worker["address"].endswith(f":{head['port']}")


@pytest.mark.parametrize("path", sorted(ROOT.glob("training/recipes/*")), ids=lambda p: p.name)
def test_a_recipe_loads_with_batches_that_its_workers_can_share(path):
    config = new_system(str(path), {}).config
    batches = [part.batch_size for _, part in config if hasattr(part, "epochs")]
    assert batches and not any(batch % config.training.workers for batch in batches)


def load_serve_config(content):
    """As far as it goes without a model. Returns Serve's settings and the system's."""
    from ray.serve.schema import ServeDeploySchema

    from groundray.serving.app import Arguments, build

    deployment = ServeDeploySchema(**content)
    (application,) = deployment.applications
    assert resolve_name(application.import_path) is build
    return deployment, new_system(DEFAULT_SYSTEM, Arguments(**application.args).settings).config


@pytest.mark.parametrize("path", sorted(ROOT.glob("serving/*.yaml")), ids=lambda p: p.name)
def test_a_serve_config_loads(path):
    deployment, config = load_serve_config(read_yaml(path))
    assert deployment.http_options.host == "127.0.0.1" and config.device != "auto"


def test_the_service_has_a_key_on_every_node_and_room_for_its_replicas():
    from groundray.serving.access import KEY_VARIABLE

    service = FILES["rayservice.yaml"]
    cluster = cluster_of(service)
    deployment, config = load_serve_config(yaml.safe_load(service["spec"]["serveConfigV2"]))
    stages = config.serving.retrieval, config.serving.generation
    assert config.device == "cuda" and cluster["enableInTreeAutoscaling"]
    assert 1 < sum(stage.gpus * stage.max_replicas for stage in stages) < most_gpus(service)
    port = {"name": "serve", "containerPort": deployment.http_options.port}
    assert port in containers(cluster["headGroupSpec"])[0]["ports"]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        secrets = [one["name"] for one in containers(group)[0]["env"] if "valueFrom" in one]
        assert KEY_VARIABLE in secrets


def test_the_manuals_commands_parse():
    page = (ROOT / "docs/clusters.md").read_text().replace("\\\n", " ")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    commands = re.findall(r"(?:^|')groundray ([^'\n]*)", blocks, re.MULTILINE)
    assert {command.split()[0] for command in commands} == {"train", "submit", "jobs", "serve"}
    for command in commands:
        check_command(shlex.split(command, comments=True))
    assert all((ROOT / path).exists() for path in re.findall(r"\b(?:cluster|infra)/[\w.]+", blocks))
