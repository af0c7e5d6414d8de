"""Odd and oversized input gets a reply or a clear 4xx."""

import os
import subprocess
import sys

import pytest

from tests.commands import chat
from tests.serving.servers import QUESTION, TURN

PATHS = ["/v1/respond", "/v1/chat/completions"]
ODD = [
    "",
    " ",
    "🎿👩‍👩‍👧",
    "東京はどこ؟ где",
    "a </s> <s> [SEP] <pad>",
    "\nquestion: | x",
    "\0\x1b",
    "ab " * 9999,
]


@pytest.mark.parametrize("text", ODD, ids=range(len(ODD)))
def test_odd_text(server, text):
    said = [{"role": "user", "content": text}, {"role": "assistant", "content": text}]
    around = {"messages": [*said, QUESTION], "persona": [text], "knowledge": [text, "x"]}
    for path in PATHS:
        assert server.post(path, around).status_code == 200
        answer = server.post(path, TURN | {"messages": said[:1]})
        if not text.strip() or len(text) > 9999:  # a question is never cut
            assert answer.is_client_error
            assert "is empty" in answer.text or "the question has" in answer.text
        else:
            assert answer.status_code == 200


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"{}",
        b"\xff",
        b"[" * 9999,
        b'{"messages": [{"role": "user", "content": "\\ud800"}]}',
    ],
    ids=range(6),
)
@pytest.mark.parametrize("path", PATHS)
def test_a_malformed_request(server, path, body):
    answer = server.client.post(path, content=body, headers={"content-type": "application/json"})
    assert answer.status_code in (400, 422)
    assert list(answer.json()) == ["error" if "chat" in path else "detail"]


def test_a_long_passage_is_cut_and_the_reply_says_so(server):
    turn = chat("So?", knowledge=["on " * 3000]).model_dump()
    assert server.post(PATHS[0], turn).json()["truncated"] is True
    assert server.post(PATHS[1], turn).json()["choices"][0]["grounding"]["truncated"] is True


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        ("body_bytes", {"knowledge": ["x" * 3_000_000]}),
        ("messages", {"messages": [QUESTION] * 1001}),
        ("message_characters", {"messages": [{"role": "user", "content": "x" * 40_000}]}),
        ("passages", {"knowledge": ["x"] * 1001}),
        ("personas", {"persona": ["x"] * 101}),
        ("pairs", {"persona": ["x"] * 100, "knowledge": ["x"] * 101}),
        ("beam_size", {"decoding": {"beam_size": 33}}),
        ("max_length", {"decoding": {"max_length": 513}}),
        ("max_tokens", {"max_tokens": 10**9}),
        ("choices", {"n": 9}),
    ],
)
def test_a_limit_is_named(server, limit, fields):
    for path in PATHS[limit in ("max_tokens", "choices") :]:
        answer = server.post(path, TURN | fields)
        assert answer.is_client_error and f"serving.limits.{limit}" in answer.text


def test_a_body_of_no_declared_size_is_refused_while_it_is_read(server):
    answer = server.client.post(PATHS[0], content=(b" " * 100_000 for _ in range(30)))
    assert answer.status_code == 413 and "so far" in answer.text


def test_a_page_of_200_passages_is_within_the_limits(server, turns):
    page = [f"{turns[0].knowledge[0].text} {number}" for number in range(200)]
    assert server.post(PATHS[0], TURN | {"knowledge": page, "persona": ["I ski."] * 9}).is_success


def test_a_request_cannot_name_what_to_load(server, paper_model):
    usual = server.post(PATHS[0], TURN).json()
    named = dict.fromkeys(("model", "index", "generator.base"), str(paper_model))
    assert server.post(PATHS[0], TURN | named).json() == usual
    assert server.post(PATHS[0], TURN | {"decoding": named}).status_code == 422


def test_schemathesis_finds_no_5xx(server, tmp_path):
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()", "run"]
    options = ["--checks=not_a_server_error", "--max-examples=40", "--seed=0"]
    options += ["--phases=coverage,fuzzing", "--header", f"Authorization: Bearer {server.key}"]
    done = subprocess.run(
        [*command, f"{server.url}/openapi.json", *options],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
    )
    assert done.returncode == 0, done.stdout + done.stderr
