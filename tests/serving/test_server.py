import ipaddress
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import grpc
import httpx
import psutil
import pytest

import groundray
from tests.commands import call, running, settings, wait_for

SCALING = {
    f"serving.{stage}.{key}": value
    for stage in ("retrieval", "generation")
    for key, value in {
        "cpus": 0.25,
        "max_replicas": 2,
        "target_requests": 1,
        "upscale_seconds": 1,
    }.items()
}


@pytest.fixture(scope="module")
def server(default_model, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    contacts = tmp_path_factory.mktemp("watch") / "contacts"
    contacts.touch()
    watcher = Path(__file__).parents[1] / "cluster"
    env = os.environ | {"HOME": str(home), "PYTHONPATH": str(watcher), "CONTACTS": str(contacts)}
    options = settings(SCALING | {"exact": True})
    with running("serve", default_model, "--port", 0, *options, env=env) as process:
        url = process.stdout.readline().strip()
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield SimpleNamespace(client=client, process=process, home=home, contacts=contacts)


def post(server, path, turn):
    return server.client.post(path, json=turn.model_dump())


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def test_health(server):
    assert server.client.get("/healthz").json() == {"status": "ok"}


def test_concurrent_requests_get_what_the_python_api_gives(server, default_model, turns):
    expected = groundray.load(default_model, {"exact": True}).respond(turns)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda turn: post(server, "/v1/respond", turn).json(), turns))
    keys = ("id", "reply", "status", "knowledge_index", "persona_indices", "truncated")
    assert [[a[key] for key in keys] for a in answers] == [
        [getattr(reply, key) for key in keys] for reply in expected
    ]
    grounding = post(server, "/v1/ground", turns[0]).json()
    assert grounding["knowledge_index"] == expected[0].knowledge_index and "reply" not in grounding


def test_a_refused_request_does_not_fail_its_batch(server, turns):
    rambling = groundray.Turn(messages=[{"role": "user", "content": "why " * 999}], knowledge=["x"])
    with ThreadPoolExecutor(9) as pool:
        mixed = [*turns[:4], rambling, *turns[4:8]]
        answers = list(pool.map(lambda turn: post(server, "/v1/respond", turn), mixed))
    assert [answer.status_code for answer in answers] == [200] * 4 + [422] + [200] * 4
    assert answers[4].json()["detail"].startswith("the turn: the question has")


@pytest.mark.parametrize(
    "body", [b"{", b"{}", b'{"messages": [{"role": "user", "content": "\\ud800"}]}']
)
def test_a_malformed_request_gets_422(server, body):
    headers = {"content-type": "application/json"}
    assert server.client.post("/v1/respond", content=body, headers=headers).status_code == 422


def test_a_long_passage_is_cut_and_the_reply_says_so(server):
    turn = groundray.Turn(messages=[{"role": "user", "content": "So?"}], knowledge=["on " * 3000])
    assert post(server, "/v1/respond", turn).json()["truncated"] is True


def test_ports_are_on_loopback_or_ask_for_the_token(server):
    listening = {
        connection.laddr
        for process in [psutil.Process(server.process.pid), *family(server)]
        for connection in process.net_connections("tcp")
        if connection.status == psutil.CONN_LISTEN
    }
    exposed = [
        port
        for host, port in listening
        if not ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    ]
    assert server.client.base_url.port in {port for _, port in listening} - set(exposed)
    for port in exposed:
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            request = channel.unary_unary("/ray.serve.ASGIService/HandleRequest")
            with pytest.raises(grpc.RpcError) as refused:
                request(b"", timeout=20)
        assert refused.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_each_deployment_scales_up_under_load(server, turns):
    def replicas(name):
        titles = []
        for process in family(server):
            with suppress(psutil.Error):
                titles.append(" ".join(process.cmdline()))
        return sum(f"ServeReplica:groundray:{name}" in title for title in titles)

    def loaded_until_two(name, path, turn):
        statuses = pool.map(lambda _: post(server, path, turn).status_code, range(64))
        assert set(statuses) == {200}
        return replicas(name) == 2

    many_passages = turns[0].model_copy(update={"knowledge": turns[0].knowledge * 30})
    with ThreadPoolExecutor(32) as pool:
        wait_for(lambda: loaded_until_two("generation", "/v1/respond", turns[0]))
        wait_for(lambda: loaded_until_two("retrieval", "/v1/ground", many_passages))


def test_ctrl_c_leaves_nothing_behind_and_nothing_outside_was_contacted(server):
    started = family(server)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert not [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert server.contacts.read_text() == ""
    assert not list(server.home.glob("*ray*"))


def test_a_port_in_use_is_refused(paper_model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on" in call("serve", paper_model, "--port", taken.getsockname()[1])
