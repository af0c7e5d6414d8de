"""Jobs on a real cluster of two nodes."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

import groundray
from groundray.data.reading import SAMPLE
from groundray.retrieval.index.layout import read_index_manifest
from tests.clusters import ray_cluster
from tests.commands import COMMAND, call, running, settings

AWKWARD = "it's $(touch x) & `y`; *é"


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster() as cluster:
        yield cluster


def ask(cluster, command, *arguments, env=None, **options):
    words = [*COMMAND, *command.split(), "--address", cluster.url, *map(str, arguments)]
    env = cluster.env | (env or {})
    return subprocess.run(words, capture_output=True, text=True, env=env, timeout=300, **options)


def newest_job(cluster):
    """As Ray itself reports it."""
    key = {"Authorization": f"Bearer {cluster.token}"}
    jobs = httpx.get(f"{cluster.url}/api/jobs/", headers=key, trust_env=False).json()
    return max(jobs, key=lambda job: job["start_time"])


def test_a_job_runs_this_very_code_on_its_cluster_with_local_inputs(
    cluster, tmp_path, tiny_cross_encoder
):
    site, importers = tmp_path / "site-packages", tmp_path / "importers"
    shutil.copytree(Path(groundray.__file__).parent, site / "groundray")
    (site / "groundray/.gitignore").write_text("data/\n")
    with (site / "groundray/data/__init__.py").open("a") as code:
        code.write(f"import sys\nprint(sys.argv[0], file=open({str(importers)!r}, 'a'))\n")
    turns = (SAMPLE / "test.jsonl").read_text().splitlines()[:4]
    (tmp_path / f"{AWKWARD}.jsonl").write_text("\n".join(turns))
    shutil.copytree(tiny_cross_encoder, tmp_path / "my encoder")
    bases = dict.fromkeys(("knowledge.base", "persona.base", "generator.base"), "my encoder")
    command = ["evaluate", "paper", "--only", "retrieval", "--data", f"{AWKWARD}.jsonl", "--json"]

    done = ask(
        cluster,
        "submit",
        *["--", *command, *settings(bases | {"checks": False})],
        env={"PYTHONPATH": str(site), "RAY_ADDRESS": f"{cluster.url}/elsewhere"},
        cwd=tmp_path,
    )

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["turns"] == 4
    programs = {Path(line).name for line in importers.read_text().splitlines()}
    assert "default_worker.py" in programs
    job = newest_job(cluster)
    assert job["status"] == "SUCCEEDED" and job["driver_info"]  # a driver of this cluster
    assert cluster.token not in json.dumps(job) + done.stdout + done.stderr


def test_documents_are_indexed_into_a_shared_folder(cluster, tmp_path, tiny_cross_encoder):
    (tmp_path / AWKWARD).mkdir()
    (tmp_path / AWKWARD / "trail.md").write_text("The trail opened in 2006.")
    encoder = settings({"encoder.base": tiny_cross_encoder})
    command = ["index", AWKWARD, "--out", tmp_path / "kb", *encoder]
    done = ask(cluster, "submit", "--", *command, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'kb'}\n"), done.stderr
    assert "1 passages: 1 embedded" in done.stderr
    assert read_index_manifest(tmp_path / "kb").files


def test_a_failed_job_gives_its_error_and_status(cluster, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"messages": 3}\n')
    command = ["train", "--train", tmp_path / "bad.jsonl", "--out", tmp_path / "model"]
    done = ask(cluster, "submit", "--", *command)
    assert (done.returncode, done.stdout) == (1, "")
    assert "bad.jsonl" in done.stderr and "failed with exit status 1" in done.stderr
    listed = json.loads(ask(cluster, "jobs list", "--json").stdout)[-1]
    assert (listed["status"], listed["exit_code"]) == ("failed", 1)
    assert listed["command"] == " ".join(map(str, command))
    assert "error: " in ask(cluster, "jobs logs", listed["id"]).stdout


def test_a_job_outlives_ctrl_c_until_it_is_stopped(cluster, tmp_path):
    os.mkfifo(tmp_path / "turns.jsonl")  # the job waits for turns that never come
    command = ["train", "--train", tmp_path / "turns.jsonl", "--out", tmp_path / "model"]
    job = ask(cluster, "submit", "--no-wait", "--shared", tmp_path, "--", *command).stdout.strip()
    follow = ["jobs", "logs", job, "--follow", "--address", cluster.url]
    with running(*follow, env=cluster.env, stderr=subprocess.PIPE) as follower:
        assert any("Running entrypoint" in line for line in follower.stdout)
        follower.send_signal(signal.SIGINT)
        assert follower.wait(30) == 130
        said = follower.stderr.read()
    assert "does not stop it" in said and f"groundray jobs stop {job}" in said
    assert newest_job(cluster)["status"] == "RUNNING"
    assert ask(cluster, "jobs stop", job).stdout == f"{job} stopped\n"
    assert newest_job(cluster)["status"] == "STOPPED"


def test_an_unknown_job_is_named(cluster):
    assert ask(cluster, "jobs logs", "nope", "--follow").stderr.endswith("has no job nope\n")


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ({"RAY_AUTH_TOKEN_PATH": ""}, "there is no token"),
        ({"RAY_AUTH_TOKEN": "s3same"}, "the token is wrong"),
        ({"RAY_AUTH_TOKEN": "s3same\npasted twice"}, "the token is wrong"),
    ],
)
def test_a_missing_or_wrong_token_is_explained_and_not_shown(cluster, tmp_path, token, cause):
    done = ask(cluster, "jobs list", env=token | {"HOME": str(tmp_path)})
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    assert cause in done.stderr and "s3same" not in done.stderr


def test_an_address_where_nothing_listens_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"cannot reach Ray's Jobs API at http://{address}" in call(
            "jobs", "list", "--address", address
        )
