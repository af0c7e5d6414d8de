import json

import pytest

import groundray
from groundray.errors import GroundrayError
from groundray.pipeline import generate_each
from groundray.storage import write_lines
from tests.commands import chat, printed

APPROVED = ["Yes.", "It is in the town.", "It is open in the summer, from nine until five."]


@pytest.fixture(scope="module")
def model(model_of, tmp_path_factory):
    file = tmp_path_factory.mktemp("pool") / "approved.txt"
    file.write_text("\ufeff" + "\r\n\r\n".join(APPROVED), encoding="utf-8")
    made = model_of("poly-encoder", {"pool": str(file)})
    file.unlink()
    return made


def answer(model, turn, **settings):
    return groundray.load(model, settings).respond([turn])[0]


def test_only_the_approved_replies_are_given_and_stored(model, logs, tmp_path):
    assert {reply.reply for reply in groundray.load(model).respond(logs)} <= set(APPROVED)
    assert json.loads((model / "pool/replies.json").read_text()) == [[t, [], []] for t in APPROVED]
    (tmp_path / "new.txt").write_text("No.")
    assert answer(model, logs[0], pool=tmp_path / "new.txt").reply == "No."
    (tmp_path / "new.txt").write_text(" \n")
    with pytest.raises(GroundrayError, match="holds no replies"):
        answer(model, logs[0], pool=tmp_path / "new.txt")


def test_a_reply_is_repeated_only_for_the_same_question(model):
    said = ["Where?", APPROVED[0], "When?", APPROVED[1]]
    assert answer(model, chat(*said, "Why?"), decoding={"alpha": 0}).reply == APPROVED[2]
    assert answer(model, chat(*said, "where?"), decoding={"max_length": 1}).reply == APPROVED[0]


def test_each_setting_of_a_sweep_gets_the_reply_that_it_would_alone(model, logs):
    bot, turns = groundray.load(model), logs[:4]
    changes = [
        {"min_length": 6},
        {"max_length": 1},
        {"strategy": "consensus"},
        *({"strategy": "sample", "temperature": 50, "seed": seed} for seed in range(4)),
    ]
    settings = [bot.system.config.decoding.override(one) for one in changes]
    generator, groundings = bot.system.generator(), bot.ground(turns)
    shared = generate_each(generator, turns, groundings, settings)
    assert shared == [generate_each(generator, turns, groundings, [one])[0] for one in settings]
    assert (shared[0][0].reply, shared[1][0].reply) == (APPROVED[2], APPROVED[0])
    assert len({reply.reply for replies in shared[3:] for reply in replies}) == 3


def test_a_turns_own_candidates_are_ranked(model):
    reply = answer(model, chat("Where?", candidates=(given := ["Here.", "", "There.", "Here."])))
    assert sorted(reply.ranking) == [0, 1, 2, 3] and reply.reply == given[reply.ranking[0]]
    assert answer(model, chat("Where?")).ranking is None


def test_evaluate_ranks_drawn_candidates_and_answers_from_the_pool(model, logs, tmp_path, capsys):
    write_lines(data := tmp_path / "turns.jsonl", (turn.model_dump_json() for turn in logs))
    command = ["evaluate", model, "--data", data, "--report", tmp_path / "report.html"]
    scores = json.loads(printed(capsys, *command, "--candidates", 5, "--json"))
    assert (scores["candidates"], scores["recall_at_5"]) == (5, 100)
    assert scores["recall_at_1"] < scores["mrr"] < 100 and scores["bleu"] < 15
    assert scores["baselines"]["tfidf"]["recall_at_1"] > 35  # chance is 20
    assert "TF-IDF" in (tmp_path / "report.html").read_text()
    distinct = len({turn.reply for turn in logs})
    assert f"48 turns, {distinct} candidates" in printed(capsys, *command, "--candidates", 500)
