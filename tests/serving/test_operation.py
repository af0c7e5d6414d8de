"""One server's life, in order: load, lost replicas, rollouts and its end."""

import json
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import openai
import psutil
import pytest

from tests.commands import wait_for
from tests.serving.servers import QUESTION, SLOW, TURN, served

STAGES = ("retrieval", "generation")
SCALING = {"cpus": 0.25, "max_replicas": 2, "target_requests": 2}
SCALING |= {"upscale_seconds": 1, "downscale_seconds": 3}
CAPACITY = 40
# What keeps each stage busy.
LOAD = {
    "retrieval": ("/v1/ground", TURN | {"knowledge": [f"Trail {n} is open." for n in range(200)]}),
    "generation": ("/v1/respond", TURN | {"decoding": SLOW | {"min_length": 99, "max_length": 99}}),
}


@pytest.fixture(scope="module")
def live(default_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    (folder / "current").symlink_to(default_model)
    overrides = {f"serving.{s}.{key}": value for s in STAGES for key, value in SCALING.items()}
    overrides["serving.max_requests"] = CAPACITY
    with served(folder / "current", folder, overrides) as server:
        yield server


@contextmanager
def under_load(server, path, body, clients):
    """Fails unless every request is answered with 200."""
    over = threading.Event()

    def client():
        while not over.wait(0.02):
            server.post(path, body).raise_for_status()

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        try:
            yield
        finally:
            over.set()
    for one in running:
        one.result()


def slow_stream(server):
    return server.openai().chat.completions.create(
        model="any", messages=[QUESTION], stream=True, extra_body={"decoding": SLOW}
    )


def roll_out(server, model, outcome):
    (server.folder / "current").unlink()
    (server.folder / "current").symlink_to(model)
    server.process.send_signal(signal.SIGUSR1)
    wait_for(lambda: outcome in server.log(), 300)  # a rollback follows three failed starts


@pytest.mark.parametrize("header", [{"Host": "shop.example"}, {"Origin": "https://shop.example"}])
def test_without_a_key_other_pages_are_refused(live, header):
    answer = live.client.post("/v1/respond", json=TURN, headers=header)
    assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers
    assert live.client.post("/v1/respond", json=TURN, headers={"Origin": live.url}).is_success


def test_the_surplus_gets_429(live):
    with ThreadPoolExecutor(5 * CAPACITY) as pool:
        body = TURN | {"decoding": SLOW | {"min_length": 250, "max_length": 250}}
        answers = list(pool.map(lambda _: live.post("/v1/respond", body), range(5 * CAPACITY)))
    assert {answer.status_code for answer in answers} == {200, 429}
    assert all(answer.is_success or answer.headers["retry-after"] for answer in answers)


def test_200_clients_that_hang_up_free_their_work(live):
    minutes_of_work = SLOW | {"strategy": "beam", "beam_size": 32}
    for stream in [False, True] * 5:
        body = json.dumps(TURN | {"decoding": minutes_of_work, "stream": stream})
        head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        with ExitStack() as clients:
            for _ in range(20):
                client = socket.create_connection(("127.0.0.1", live.client.base_url.port))
                clients.enter_context(client).sendall((head + body).encode())
            wait_for(lambda: live.metric("stage_requests", stage="generation") == 20)
        wait_for(lambda: live.metric("admitted_requests") == 0)
    before = live.metric("stage_batch_size_sum", stage="generation")
    assert live.post(*LOAD["generation"]).is_success
    assert live.metric("stage_batch_size_sum", stage="generation") == before + 1  # it ran alone


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_scales_up_survives_lost_replicas_and_scales_down(live, stage):
    with under_load(live, *LOAD[stage], clients=16):
        wait_for(lambda: live.metric("replicas", stage=stage) == 2)
        wait_for(lambda: live.metric("stage_requests", stage=stage) >= 12)
        live.kill(stage)
        wait_for(lambda: live.metric("stage_retries_total", stage=stage) > 0)
    wait_for(lambda: live.metric("replicas", stage=stage) == len(live.replicas(stage)) == 1)


def test_a_broken_stream_ends_with_an_error_and_an_unstreamed_request_waits(live):
    with ThreadPoolExecutor(1) as pool:
        unstreamed = pool.submit(live.post, "/v1/respond", TURN | {"decoding": SLOW})
        stream = slow_stream(live)
        next(stream)
        live.kill("generation")
        with pytest.raises(openai.APIError, match="replica was lost"):
            list(stream)
        assert unstreamed.result().is_success


def test_a_rollout_fails_no_request(live, paper_model):
    with under_load(live, "/v1/respond", TURN, clients=1):
        roll_out(live, live.folder / "missing", "The rollout failed")
        roll_out(live, paper_model, "Rolled out")
    assert live.client.get("/v1/models").json()["data"][0]["id"] == paper_model.name
    assert live.post("/v1/respond", TURN).is_success


def test_a_model_that_cannot_start_is_rolled_back(live, paper_model):
    broken = shutil.copytree(paper_model, live.folder / "broken")
    weights = broken / "generator/model.safetensors"
    weights.write_bytes(bytes(weights.stat().st_size))
    before = live.client.get("/v1/models").json()["data"][0]["id"]
    with under_load(live, "/v1/respond", TURN, clients=1):
        roll_out(live, broken, "the model did not start")
    assert live.client.get("/v1/models").json()["data"][0]["id"] == before


def test_sigterm_drains_and_leaves_nothing_behind(live):
    started = live.family()
    stream = slow_stream(live)
    next(stream)
    held = live.replicas("generation")
    for replica in held:  # so that the reply cannot end before the server has begun to drain
        replica.suspend()
    try:
        live.process.terminate()
        wait_for(lambda: live.client.get("/healthz").json() == {"status": "draining"})
        assert live.post("/v1/respond", TURN).status_code == 503
    finally:
        for replica in held:
            replica.resume()
    assert list(stream)[-1].choices[0].finish_reason
    assert live.process.wait(60) == 0
    assert not [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert (live.folder / "contacts").read_text() == ""
    assert not list((live.folder / "home").glob("*ray*"))
