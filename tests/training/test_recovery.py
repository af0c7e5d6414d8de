"""Training on two nodes into S3: once unbroken, and once with everything going wrong."""

import json
import os
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
from safetensors.torch import load
from torch.testing import assert_close

import groundray
from groundray import storage
from groundray.data.reading import SAMPLE
from groundray.training.checkpoints import Series
from groundray.training.history import History
from tests.clusters import ray_cluster
from tests.commands import COMMAND, call, run, running, settings, wait_for

DATA = ["--train", SAMPLE / "train.jsonl", "--valid", SAMPLE / "valid.jsonl"]
STEPS, EVERY = 24, 2


@pytest.fixture(scope="module")
def cluster(bucket):
    with ray_cluster(nodes=2, cpus=1) as started:
        yield started


@pytest.fixture(scope="module")
def training(tiny_paper):
    """Dropout stays on. A node has one CPU, and so room for one worker."""
    own = {
        "exact": True,
        "device": "cpu",
        "persona.batch_size": 8,
        "generator.batch_size": 16,
        "training.cpus_per_worker": 1,
    }
    size = ["--workers", 2, "--max-steps", STEPS]
    return ["train", "paper", *DATA, *size, *settings(tiny_paper | own)]


@pytest.fixture(scope="module")
def unbroken(cluster, training, bucket):
    out = bucket / "unbroken"
    done = run("submit", "--address", cluster.url, "--", *training, "--out", out, env=cluster.env)
    assert done.stdout == f"{out}\n"
    return out


def workers(cluster):
    found = []
    for process in cluster.processes():
        with suppress(psutil.Error):
            found += [process] * "".join(process.cmdline()).startswith("ray::RayTrainWorker")
    return found


def test_a_submitted_job_stores_a_model_that_is_served_from_s3(unbroken, cluster, turns):
    assert not storage.partial_folder(unbroken).exists()
    logs = storage.list_files(unbroken.with_name("unbroken.logs"))
    assert sorted(name.split("/")[1] for name in logs) == ["generator", "persona"]
    command = ["serve", unbroken, "--port", 0, "--address", cluster.address]
    with running(*command, env=cluster.env) as server:
        url = server.stdout.readline().strip()
        body = turns[0].model_dump(include={"messages", "persona", "knowledge"})
        reply = httpx.post(f"{url}/v1/respond", json=body, trust_env=False, timeout=60).json()
    [expected] = groundray.load(str(unbroken)).respond([body])
    assert (reply["status"], reply["reply"]) == ("answered", expected.reply)
    assert reply["knowledge"][0]["score"] == pytest.approx(expected.knowledge[0].score)


def test_a_lost_worker_node_and_driver_change_no_weight(
    unbroken, cluster, training, remote, tmp_path
):
    out, partial = remote / "model", remote / "model.partial"
    saving = settings({"training.checkpoint_steps": EVERY})
    command = [*training, *saving, "--out", out, "--address", cluster.address]

    def await_checkpoint(network, after=0):
        series = Series(partial / network / "resume")
        wait_for(lambda: driver.poll() is not None or series.step() > after, 300)
        assert driver.poll() is None, (tmp_path / "log").read_text()

    with (
        (tmp_path / "log").open("w") as log,
        running(*command, env=cluster.env, stderr=log) as driver,
    ):
        await_checkpoint("persona")
        first, second = workers(cluster)
        assert first.ppid() != second.ppid()  # the children of two nodes
        second.kill()
        await_checkpoint("generator")
        cluster.remove_node()
        reached = Series(partial / "generator/resume").step()
        cluster.add_node()
        await_checkpoint("generator", after=reached + EVERY)
        driver.kill()
    wait_for(lambda: not workers(cluster))
    for network in ("persona", "generator"):
        assert f"{network}: a worker was lost" in (tmp_path / "log").read_text()
    saved = Series(partial / "generator/resume").step()
    steps = [record["step"] for record in History(partial / "generator/history.jsonl").news()]
    assert saved < STEPS and steps.count(1) == 1
    assert "the validation data was 36 turns" in call(*command, "--valid", SAMPLE / "test.jsonl")

    assert f"generator: resuming from step {saved}\n" in run(*command, env=cluster.env).stderr
    for network in ("persona", "generator"):
        folders = out / network, unbroken / network
        # Each step's loss is that of its batch, so no turn was skipped or learnt from twice.
        curve, expected = (json.loads((f / "history.json").read_bytes()) for f in folders)
        assert curve == expected and len(curve) == STEPS
        assert_close(
            *(load((f / "model.safetensors").read_bytes()) for f in folders), atol=0, rtol=0
        )


def test_a_folder_that_one_machine_has_is_refused(cluster, training, tmp_path):
    if os.system("unshare --map-root-user --mount true"):
        pytest.skip("needs a mount namespace, to give the driver a disk of its own")
    own_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none $0 && "$@"',
    ]
    command = [*COMMAND, *training, "--out", tmp_path / "model", "--address", cluster.address]
    done = subprocess.run(
        list(map(str, [*own_disk, tmp_path, *command])),
        env=cluster.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and f"does not see {tmp_path}/model.partial" in done.stderr
    assert "training on" not in done.stderr
