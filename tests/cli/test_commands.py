import json
import subprocess
import sys

import pytest

from groundray.data.reading import SAMPLE
from groundray.systems import SYSTEMS, new_system
from tests.commands import call, printed

DATA = SAMPLE / "test.jsonl"


def test_check_and_systems(capsys):
    counts = json.loads(printed(capsys, "check", DATA, "--json"))
    assert (counts["turns"], counts["dialogues"], counts["with_reply"]) == (48, 8, 48)
    assert [s["name"] for s in json.loads(printed(capsys, "systems", "--json"))] == list(SYSTEMS)


def test_a_bad_file_gets_one_line_before_torch_or_ray_is_loaded(tmp_path):
    bad = tmp_path / "bad.jsonl"
    bad.write_text('{"messages": []}\n')
    command = ["-X", "importtime", "-m", "groundray", "train", "--train", bad, "--out", "model"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    *imports, error = done.stderr.splitlines()
    assert done.returncode == 1 and error.startswith(f"error: {bad}: line 1: messages: ")
    assert all(line.startswith("import time:") for line in imports)
    assert not {line.split()[-1] for line in imports} & {"torch", "ray"}


def test_help_check_and_score_load_neither_torch_nor_ray(tmp_path, turns):
    replies = tmp_path / "replies.jsonl"
    replies.write_text("".join(json.dumps({"id": t.id, "reply": t.reply}) + "\n" for t in turns))
    for words in (["--help"], ["--version"], ["check", DATA], ["score", replies, "--data", DATA]):
        command = [sys.executable, "-X", "importtime", "-m", "groundray", *words]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        loaded = {line.split()[-1] for line in imports.splitlines()}
        assert not loaded & {"torch", "ray", "sklearn.base", "scipy.stats._stats_py"}


def test_predict_then_score_equals_evaluate(paper_model, tmp_path, capsys, turns):
    out = tmp_path / "predictions.jsonl"
    printed(capsys, "predict", paper_model, "--data", DATA, "--out", out)
    assert [json.loads(line)["id"] for line in out.open()] == [turn.id for turn in turns]
    scored = json.loads(printed(capsys, "score", out, "--data", DATA, "--json"))
    assert scored == json.loads(printed(capsys, "evaluate", paper_model, "--data", DATA, "--json"))
    assert {"knowledge_accuracy", "persona_f1", "bleu", "chrf", "rouge_l"} <= scored.keys()
    table = printed(capsys, "score", out, "--data", DATA)
    assert "No persona" in table and "Copy the passage" in table


def test_evaluate_gives_a_chat_systems_perplexity(model_of, logs, capsys):
    models = (model_of("meena", {"decoding.samples": 2}, logs[:8], updates=n) for n in (0, 10))
    before, after = (
        json.loads(printed(capsys, "evaluate", m, "--data", DATA, "--json")) for m in models
    )
    assert 1 < after["perplexity"] < 0.8 * before["perplexity"]
    assert after["intervals"]["perplexity"] and after.keys() >= {"meteor", "nist", "entropy"}


def test_retrieval_alone_writes_no_reply(paper_model, tmp_path, capsys):
    out = tmp_path / "groundings.jsonl"
    printed(capsys, "predict", paper_model, "--data", DATA, "--out", out, "--only", "retrieval")
    assert "bleu" not in json.loads(printed(capsys, "score", out, "--data", DATA, "--json"))


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("decoding.beamsize=3", "did you mean 'decoding.beam_size'"),
        ("decoding.beam_size.x=3", "unknown setting"),
        ("decoding.beam_size=0", "decoding.beam_size: Input should be greater"),
        ("decoding.min_length=99", "exceeds max_length"),
        ("decoding.max_length=5000", "writes at most 1022 tokens"),
        ("decoding", "takes KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(paper_model, assignment, cause):
    assert cause in call("evaluate", paper_model, "--data", DATA, "--set", assignment)


def test_an_untrained_system_cannot_write_replies():
    assert "run `groundray train paper` first" in call("evaluate", "paper", "--data", DATA)


def test_deepspeed_settings_are_free_form():
    changes = {"training.deepspeed.zero_optimization.overlap_comm": True}
    expected = {"zero_optimization": {"overlap_comm": True}}
    assert new_system("paper", changes).config.training.deepspeed == expected
