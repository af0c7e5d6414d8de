"""With the official client."""

import openai
import pytest

from groundray.config import RepliesConfig
from groundray.dialogue import Grounding
from groundray.reranking.wording import quotation
from groundray.serving.clipping import clip, sendable
from tests.commands import chat
from tests.serving.servers import QUESTION, TURN

LONG = {"min_length": 12}


@pytest.fixture
def create(server):
    def create(messages=(QUESTION,), extra=None, **options):
        extra = {"knowledge": TURN["knowledge"], "decoding": LONG} | (extra or {})
        return server.openai().chat.completions.create(
            model="any", messages=messages, extra_body=extra, **options
        )

    return create


def text(completion):
    return completion.choices[0].message.content


def pieces(stream, index=0):
    deltas = [c.delta for chunk in stream for c in chunk.choices if c.index == index]
    return [delta.content for delta in deltas if delta.content]


def test_models(server):
    [model] = server.openai().models.list()
    assert server.openai().models.retrieve(model.id) == model
    with pytest.raises(openai.NotFoundError):
        server.openai().models.retrieve("other")


def test_a_completion_is_the_reply(server, create):
    reply, completion = server.post("/v1/respond", TURN | {"decoding": LONG}).json(), create()
    assert text(completion) == reply["reply"]
    assert completion.choices[0].grounding["knowledge"] == reply["knowledge"]
    usage = completion.usage
    assert usage.completion_tokens == reply["usage"]["reply_tokens"]
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens
    parts = [{"role": "user", "content": [{"type": "text", "text": QUESTION["content"]}]}]
    assert text(create(parts)) == reply["reply"]


@pytest.mark.parametrize("role", ["system", "developer"])
def test_an_instruction_is_no_fact_about_the_user(create, role):
    instruction = {"role": role, "content": "I like to ski."}
    assert create([instruction, QUESTION, instruction]).choices == create().choices


@pytest.mark.parametrize("strategy", ["greedy", "beam", "consensus"])
def test_a_stream_adds_up_to_the_whole(create, strategy):
    extra = {"decoding": {"strategy": strategy, "beam_size": 2, "min_length": 60, "max_length": 60}}
    chunks = list(create(extra=extra, stream=True, stream_options={"include_usage": True}))
    whole = create(extra=extra)
    assert "".join(pieces(chunks)) == text(whole)
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-2].choices[0].finish_reason == whole.choices[0].finish_reason
    assert chunks[-1].usage == whole.usage
    if strategy != "beam":  # a reranker's choice comes last
        assert (len(pieces(chunks)) > 1) == (strategy == "greedy")


def test_max_tokens_and_stop(create):
    greedy = {"decoding": LONG | {"strategy": "greedy"}}
    short = create(extra=greedy, max_tokens=3)
    assert (short.usage.completion_tokens, short.choices[0].finish_reason) == (3, "length")
    whole = text(create(extra=greedy, max_tokens=4096))
    stop = whole[len(whole) // 2 :][:4]
    stopped = create(extra=greedy, stop=stop)
    assert (text(stopped), stopped.choices[0].finish_reason) == (whole.split(stop)[0], "stop")
    assert "".join(pieces(create(extra=greedy, stop=[stop], stream=True))) == text(stopped)


def test_n_and_temperature(create):
    options = {"n": 3, "temperature": 1.5, "seed": 1}
    texts = [choice.message.content for choice in create(**options).choices]
    assert len(set(texts)) == 3
    chunks = list(create(**options, stream=True))
    assert ["".join(pieces(chunks, index)) for index in range(3)] == texts
    assert text(create(temperature=0)) == text(create())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"temperature": 3}, "temperature"),
        ({"messages": [{"role": "system", "content": "Hi"}]}, "messages"),
        ({"messages": [{"role": "user", "content": "why " * 999}]}, "the question has"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "'text'"),
        ({"extra": {"personas": ["I ski."]}}, "did you mean 'persona'"),
    ],
)
def test_errors_have_its_shape(create, options, cause, stream):
    with pytest.raises(openai.BadRequestError) as raised:
        create(**options, stream=stream)
    assert raised.value.type == "invalid_request_error" and cause in raised.value.body["message"]


def test_a_wrong_key(server):
    with pytest.raises(openai.AuthenticationError) as raised:
        server.openai().with_options(api_key="wrong").models.list()
    assert raised.value.code == "invalid_api_key"


def test_a_quotation_is_cut_too():
    turn = chat("When?", knowledge=["It opened in 2006. It is long."])
    quoted = quotation(Grounding.given(turn, 0, []), RepliesConfig())
    short, stopped = clip(quoted, [], 2), clip(quoted, ["."], 5)
    assert (short.reply, short.usage.reply_tokens, short.usage.complete) == ("It opened", 2, False)
    assert (stopped.reply, stopped.usage.complete) == ("It opened in 2006", True)
    assert clip(quoted, ["x"], 7) == quoted


def test_what_may_become_a_stop_is_held_back():
    assert [sendable(text, ["abcd", "bc"]) for text in ("xa", "xabc", "xax")] == ["x", "x", "xax"]
