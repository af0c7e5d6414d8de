import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from groundray import storage
from groundray.data.reading import SAMPLE
from groundray.training.checkpoints import deepspeed_checkpoint
from tests.commands import call, run, running, settings, wait_for

DATA = ["--train", SAMPLE / "train.jsonl", "--valid", SAMPLE / "valid.jsonl"]
FIRST_RELEASE = "f627bab"  # the last commit that wrote DeepSpeed's own checkpoints


def test_training_lowers_the_validation_loss(paper_model):
    history = json.loads((paper_model / "generator" / "history.json").read_text())
    first, second = (record["valid_loss"] for record in history if "valid_loss" in record)
    assert second < first < history[0]["loss"]
    assert not storage.partial_folder(paper_model).exists()
    assert list(paper_model.parent.glob("paper.logs/*/generator/events.out.tfevents.*"))


def test_an_interrupted_run_resumes_to_the_same_weights(paper_model, tiny_paper, tmp_path):
    out = tmp_path / "model"
    command = ["train", "paper", *DATA, "--out", out, *settings(tiny_paper)]
    history = storage.partial_folder(out) / "generator" / "history.jsonl"
    with running(*command, "--set", "training.checkpoint_minutes=0") as process:
        wait_for((storage.partial_folder(out) / "model").exists)
        assert "another run is training" in call(*command)
        wait_for(lambda: history.exists() and history.read_text().count("\n") >= 4)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
    assert not out.exists()
    assert "training has not finished" in call("evaluate", out, "--data", SAMPLE / "test.jsonl")
    assert "generator.epochs was 2, and is now 3" in call(*command, "--set", "generator.epochs=3")

    # A run that started again would write a new first step over this one.
    history.write_text(history.read_text().replace('"step": 1,', '"step": 1, "kept": 1,'))
    assert "persona: finished by an earlier run" in run(*command).stderr
    assert json.loads((out / "generator" / "history.json").read_text())[0]["kept"]
    weights = (load_file(m / "generator" / "model.safetensors") for m in (out, paper_model))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_a_run_that_the_first_release_began_resumes(paper_model, tiny_paper, tmp_path):
    packed = subprocess.run(["git", "archive", FIRST_RELEASE, "groundray"], capture_output=True)
    if packed.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=packed.stdout, cwd=tmp_path, check=True)
    out, partial = tmp_path / "model", tmp_path / "model.partial"
    shutil.copytree(paper_model / "persona", tmp_path / "persona")
    command = ["train", "paper", *DATA, "--out", out, *settings(tiny_paper)]
    earlier = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    history = partial / "generator" / "history.jsonl"
    with running(*command, "--set", "training.checkpoint_minutes=0", **earlier) as process:
        wait_for((partial / "model").exists)
        (tmp_path / "persona").rename(partial / "model/persona")  # saves training it again
        wait_for(lambda: history.exists() and history.read_text().count("\n") >= 5)
        process.send_signal(signal.SIGINT)
        process.wait(60)
    assert deepspeed_checkpoint(partial / "generator")
    assert "resume it once as it was" in call(*command, "--workers", 2)

    history.write_text(history.read_text().replace('"step": 1,', '"step": 1, "kept": 1,'))
    run(*command)
    assert json.loads((out / "generator" / "history.json").read_text())[0]["kept"]
    # Not to the last bit, since the two releases may round differently.
    resumed, unbroken, base = (
        load_file(folder / "model.safetensors")["model.shared.weight"]
        for folder in (
            out / "generator",
            paper_model / "generator",
            Path(tiny_paper["generator.base"]),
        )
    )
    assert (resumed - unbroken).norm() < 0.05 * (base - unbroken).norm()


def test_a_finished_model_and_other_files_are_never_overwritten(paper_model, tmp_path):
    assert "pass --overwrite" in call("train", "paper", *DATA, "--out", paper_model)
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    assert "is not a model" in call("train", "paper", *DATA, "--out", tmp_path, "--overwrite")


def test_a_batch_that_the_workers_cannot_share_is_refused(tiny_paper, tmp_path):
    small = settings(tiny_paper | {"generator.batch_size": 2})
    error = call("train", "paper", *DATA, "--out", tmp_path / "m", "--workers", 3, *small)
    assert "generator.batch_size is 2, which 3 workers cannot share" in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["knowledge/tokenizer.json", "generator/tokenizer.json"])
def test_a_model_with_a_missing_tokenizer_file_is_refused(paper_model, tmp_path, name):
    copy = shutil.copytree(paper_model, tmp_path / "copy")
    (copy / name).unlink()
    assert f"{name} is missing" in call("evaluate", copy, "--data", SAMPLE / "test.jsonl")


def test_a_model_of_a_later_format_is_refused(paper_model, tmp_path):
    copy = shutil.copytree(paper_model, tmp_path / "copy")
    (copy / "manifest.json").write_text('{"format_version": 99}')
    assert "has format 99" in call("evaluate", copy, "--data", SAMPLE / "test.jsonl")
