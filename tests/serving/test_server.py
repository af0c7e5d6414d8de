import ipaddress
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import psutil
import pytest

import groundray
from tests.commands import call, chat, wait_for
from tests.serving.servers import ROOT, TURN


def test_health_needs_no_key(server):
    assert httpx.get(f"{server.url}/healthz", trust_env=False).json() == {"status": "ok"}


def test_concurrent_requests_get_what_the_python_api_gives(server, default_model, turns):
    turns = [turn for turn in turns if turn.knowledge]
    expected = groundray.load(default_model, {"exact": True}).respond(turns)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda t: server.post("/v1/respond", t.model_dump()).json(), turns))
    keys = ("id", "reply", "status", "knowledge_index", "persona_indices", "truncated")
    assert [[a[key] for key in keys] for a in answers] == [
        [getattr(reply, key) for key in keys] for reply in expected
    ]
    grounding = server.post("/v1/ground", turns[0].model_dump()).json()
    assert grounding["knowledge_index"] == expected[0].knowledge_index and "reply" not in grounding


def test_a_refused_request_does_not_fail_its_batch(server, turns):
    mixed = [*turns[:4], chat("why " * 999, knowledge=["x"]), *turns[4:8]]
    with ThreadPoolExecutor(9) as pool:
        answers = list(pool.map(lambda t: server.post("/v1/respond", t.model_dump()), mixed))
    assert [answer.status_code for answer in answers] == [200] * 4 + [422] + [200] * 4
    assert answers[4].json()["detail"].startswith("the turn: the question has")


@pytest.mark.parametrize("path", ["/v1/respond", "/v1/chat/completions", "/v1/models", "/metrics"])
@pytest.mark.parametrize("header", ["", "Bearer wrong", "Basic s3same", "Bearer s3sam"])
def test_the_key_is_required(server, path, header):
    answer = server.client.post(path, json=TURN, headers={"Authorization": header})
    assert answer.status_code == 401


def test_the_key_is_in_no_command_line(server):
    assert not [process for process in server.family() if server.key in str(process.cmdline())]


def test_logs_and_metrics_have_request_ids_and_no_text(server):
    secret = "xyzzy"
    turn = chat(f"{secret}?", id=secret, persona=[secret], knowledge=[secret]).model_dump()
    refused = turn | {"knowledge": [], "documents": [secret]}
    for path in ("/v1/respond", "/v1/chat/completions", f"/{secret}"):
        for body in (turn, refused, turn | {"messages": secret}):
            server.post(path, body)
    assert secret in server.post("/v1/respond", refused).text
    answer = server.client.post("/v1/respond", json=turn, headers={"X-Request-ID": "ticket-7"})
    assert answer.headers["x-request-id"] == "ticket-7"
    assert server.client.get("/healthz").headers["x-request-id"]
    wait_for(lambda: re.search("ticket-7.* /v1/respond 200", server.log()))
    assert secret not in server.log() + server.client.get("/metrics").text


def test_the_dashboard_asks_for_what_is_exported(server):
    server.post("/v1/respond", TURN)
    labels = {sample.name: set(sample.labels) for sample in server.samples()}
    panels = json.loads((ROOT / "serving/grafana.json").read_text())["panels"]
    for query in (target["expr"] for panel in panels for target in panel["targets"]):
        used = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        names = re.findall(r"groundray_\w+", query)
        assert names and all(set(used) <= labels[name] for name in names), query
    for stage in ("retrieval", "generation"):
        assert server.metric("stage_seconds_count", stage=stage) > 0


def test_ports_are_on_loopback_or_ask_for_the_token(server):
    listening = {
        connection.laddr
        for process in [psutil.Process(server.process.pid), *server.family()]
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


def test_a_port_in_use_is_refused(paper_model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on" in call("serve", paper_model, "--port", taken.getsockname()[1])
