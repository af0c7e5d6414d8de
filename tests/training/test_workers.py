import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from groundray.data.reading import SAMPLE, read_turns
from groundray.data.sampler import BatchSampler
from groundray.networks.pretrained import load_cross_encoder, load_seq2seq
from groundray.systems import new_system
from groundray.training.checkpoints import Series
from groundray.training.history import History
from groundray.training.loop import learning_rate
from tests.tiny import settings_for

TWO = {"training.workers": 2}
VARIANTS = {
    "one": ("generator", {"training.tracker": "mlflow"}),
    "zero1": ("generator", TWO | {"training.tracker": "wandb"}),
    "zero2-tcp": ("generator", TWO | {"training.zero_stage": 2, "training.rendezvous": "tcp"}),
    "zero3": ("generator", TWO | {"training.zero_stage": 3}),
    "persona-zero3": ("persona", TWO | {"training.zero_stage": 3}),
    # These resume another's checkpoint of step 2.
    "two from one": ("generator", TWO | {"training.zero_stage": 3}),
    "one from zero1": ("generator", {}),
}
MATCHERS = {"poly-zero3": ("matcher", TWO | {"training.zero_stage": 3})}
FAILURES = {
    "wild from one": ("generator", {"generator.learning_rate": 1e38}),
    "greedy from one": ("generator", {}),
}


@pytest.fixture(scope="module")
def common(tiny_paper):
    saving = {"training.checkpoint_steps": 2, "training.keep_checkpoints": 3}
    steady = {"exact": True, "device": "cpu", "training.dropout": False}
    return tiny_paper | saving | steady | {"generator.batch_size": 8}


def suited(network, common):
    if network != "matcher":
        return common
    shared = {key: value for key, value in common.items() if key.startswith(("training.", "exact"))}
    own = {"matcher.batch_size": 8, "matcher.epochs": 2, "matcher.learning_rate": 0.003}
    return (
        shared
        | own
        | settings_for("poly-encoder", common["knowledge.base"], None, None)
        | {"device": "cpu"}
    )


def fit_many(folder, common, variants):
    trackers = {
        "MLFLOW_TRACKING_URI": (folder / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **dict.fromkeys(("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"), str(folder)),
    }
    whole = {
        name: (network, suited(network, common) | own) for name, (network, own) in variants.items()
    }
    command = [sys.executable, Path(__file__).with_name("fit_many.py"), folder, json.dumps(whole)]
    subprocess.run(command, check=True, timeout=900, env=os.environ | trackers)
    assert not [e.read_text() for e in folder.glob("*/error") if e.parent.name not in FAILURES]
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory, common):
    return fit_many(tmp_path_factory.mktemp("runs"), common, VARIANTS | FAILURES | MATCHERS)


def curve(folder):
    return History(folder / "history.jsonl").curve()


def step_of(name, settings):
    turns = read_turns(SAMPLE / "train.jsonl")
    system = new_system("poly-encoder" if name == "matcher" else "paper", suited(name, settings))
    return next(step for step in system.steps(turns[:17], turns[17:22]) if step.name == name)


def mean_loss(step, network, examples):
    total = step.objective.loss(network, [example.inputs for example in examples])
    return total / sum(example.count for example in examples)


@pytest.mark.parametrize("name", ["zero1", "zero2-tcp", "zero3"])
def test_two_workers_follow_the_curve_of_one(runs, name):
    expected = curve(runs / "one")
    assert len(expected) == 6
    assert curve(runs / name) == [pytest.approx(record, abs=1e-3) for record in expected]


@pytest.mark.parametrize("name", ["two from one", "one from zero1"])
def test_another_number_of_workers_resumes_on_the_same_curve(runs, name):
    assert [record["step"] for record in History(runs / name / "history.jsonl").news()] == [
        *range(1, 7)
    ]
    assert curve(runs / name) == [pytest.approx(record, abs=1e-4) for record in curve(runs / "one")]


@pytest.mark.parametrize(
    ("name", "cause"), [("wild from one", "diverged"), ("greedy from one", "out of memory")]
)
def test_a_fault_that_would_recur_stops_the_run_and_spares_its_checkpoint(runs, name, cause):
    error = (runs / name / "error").read_text()
    assert cause in error and "times" not in error and "checkpoint of step 2 is intact" in error
    kept, original = (
        {path.name: path.read_bytes() for path in folder.iterdir()}
        for folder in (Series(runs / name / "resume").latest(), runs / "one/resume/1-step-2")
    )
    assert kept == original


def test_tensorboard_and_the_trackers_get_every_step_from_the_first_worker(runs):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    losses = pytest.approx([record["loss"] for record in curve(runs / "one")], abs=1e-3)
    events = EventAccumulator(str(runs / "zero3/logs")).Reload()
    assert [event.value for event in events.Scalars("loss")] == losses
    assert [event.step for event in events.Scalars("valid_loss")] == [3, 6]
    [metric] = runs.glob("mlruns/*/*/metrics/loss")
    rows = sorted((line.split() for line in metric.read_text().splitlines()), key=lambda r: r[2])
    assert [float(row[1]) for row in rows] == losses
    [offline] = runs.glob("wandb/offline-run-*/*.wandb")
    assert all(str(r["loss"]).encode() in offline.read_bytes() for r in curve(runs / "zero1"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_one_and_two_workers_train_on_a_gpu_in_bf16(common, tmp_path):
    gpu = {"device": "cuda", "exact": False}
    layouts = {"one": gpu, "two": gpu | TWO | {"training.gpus_per_worker": 0.5}}
    variants = {
        f"{name}{stage}": ("generator", layout | {"training.zero_stage": stage})
        for stage in (1, 2, 3)
        for name, layout in layouts.items()
    }
    variants["two from one1"] = variants["two3"]
    fit_many(tmp_path, common, variants)
    expected = curve(tmp_path / "one1")
    assert expected[-1]["valid_loss"] < expected[2]["valid_loss"]
    for name in variants:
        assert curve(tmp_path / name) == [pytest.approx(record, abs=0.1) for record in expected]


@pytest.mark.parametrize("name", ["one", "persona-zero3", "poly-zero3"])
def test_the_loop_follows_plain_pytorch(runs, common, name):
    """For the poly-encoder, only if its two workers share their negatives."""
    step = step_of((VARIANTS | MATCHERS)[name][0], common)
    torch.manual_seed(0)
    network, examples = step.objective.build(), step.objective.examples(step.train)
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1]},
        {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups)
    sampler = BatchSampler([example.length for example in examples], step.config.batch_size, 0)
    records = curve(runs / name)
    for index, record in enumerate(records):
        loss = mean_loss(step, network, [examples[i] for i in sampler.batch(index)])
        assert record["loss"] == pytest.approx(loss.item(), abs=1e-3)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(index, len(records), step.config)
        optimizer.step()
        optimizer.zero_grad()


@pytest.mark.parametrize("name", VARIANTS)
def test_the_export_reloads_with_the_best_validation_loss(runs, common, name):
    step = step_of(VARIANTS[name][0], common)
    load = load_seq2seq if step.name == "generator" else load_cross_encoder
    loss = mean_loss(
        step, load(Series(runs / name / "exports").latest()), step.objective.examples(step.valid)
    )
    best = min(record["valid_loss"] for record in curve(runs / name) if "valid_loss" in record)
    assert loss.item() == pytest.approx(best, abs=1e-4)
