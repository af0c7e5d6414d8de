import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from starlette.requests import Request

from groundray.cluster.session import Cluster
from groundray.config import SystemConfig
from groundray.serving.access import Access
from groundray.serving.faults import Fault
from groundray.serving.placement import place
from tests.commands import call


def test_the_config_files_deploy_and_share_a_card(paper_model):
    command = [sys.executable, Path(__file__).with_name("deploy_configs.py"), paper_model]
    env = os.environ | {"GROUNDRAY_API_KEY": "s3same"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=300)
    assert done.returncode == 0, done.stderr
    statuses, shares = json.loads(done.stdout.splitlines()[-1])
    assert statuses == [401, 200]
    assert min(shares) > 0 and sum(shares) <= 1


def test_another_host_needs_a_key(monkeypatch):
    monkeypatch.setenv("GROUNDRAY_API_KEY", " ")
    assert "needs an API key" in call("serve", "no-such-model", "--host", "0.0.0.0")


def test_without_a_key_another_machine_is_refused_whatever_it_claims():
    scope = {"type": "http", "client": ("192.0.2.1", 1), "headers": [(b"host", b"localhost")]}
    with pytest.raises(Fault, match="only localhost"):
        Access().check_origin(Request(scope))


@pytest.mark.parametrize(("cpus", "threads", "most"), [(2, 1, 2), (4, 2, 2), (8, 4, 2), (16, 4, 4)])
def test_replicas_scale_as_far_as_there_are_cores_and_leave_room(cpus, threads, most):
    stages = place(SystemConfig(), Cluster(is_local=True, cpus=cpus, gpus=0, cpus_per_node=cpus))
    assert {(stage.threads, stage.max_replicas) for stage in stages} == {(threads, most)}
    assert sum(stage.cpus * (stage.max_replicas + 1) for stage in stages) <= cpus
