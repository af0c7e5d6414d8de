import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from groundray.data.reading import SAMPLE, read_turns
from groundray.data.sampler import BatchSampler
from groundray.networks.pretrained import load_cross_encoder, load_seq2seq
from groundray.systems import new_system
from groundray.training.history import History
from groundray.training.loop import learning_rate

TWO = {"training.workers": 2}
VARIANTS = {
    "one": ("generator", {}),
    "zero1": ("generator", TWO),
    "zero2-tcp": ("generator", TWO | {"training.zero_stage": 2, "training.rendezvous": "tcp"}),
    "zero3": ("generator", TWO | {"training.zero_stage": 3}),
    "persona-zero3": ("persona", TWO | {"training.zero_stage": 3}),
}


@pytest.fixture(scope="module")
def common(tiny_paper):
    return tiny_paper | {"exact": True, "training.dropout": False, "generator.batch_size": 8}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, common):
    folder = tmp_path_factory.mktemp("runs")
    variants = {name: (network, common | own) for name, (network, own) in VARIANTS.items()}
    script = Path(__file__).with_name("fit_many.py")
    subprocess.run([sys.executable, script, folder, json.dumps(variants)], check=True, timeout=900)
    return folder


def curve(folder):
    return History(folder / "history.jsonl").curve()


def step_of(name, settings):
    turns = read_turns(SAMPLE / "train.jsonl")
    return next(
        s for s in new_system("paper", settings).steps(turns[:17], turns[17:22]) if s.name == name
    )


def mean_loss(step, network, examples):
    total = step.objective.loss(network, [example.inputs for example in examples])
    return total / sum(example.count for example in examples)


@pytest.mark.parametrize("name", ["zero1", "zero2-tcp", "zero3"])
def test_two_workers_follow_the_curve_of_one(runs, name):
    expected = curve(runs / "one")
    assert len(expected) == 6
    assert curve(runs / name) == [pytest.approx(record, abs=1e-3) for record in expected]


@pytest.mark.parametrize("name", ["one", "persona-zero3"])
def test_the_loop_follows_plain_pytorch(runs, common, name):
    step = step_of(VARIANTS[name][0], common)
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
    loss = mean_loss(step, load(runs / name / "best"), step.objective.examples(step.valid))
    best = min(record["valid_loss"] for record in curve(runs / name) if "valid_loss" in record)
    assert loss.item() == pytest.approx(best, abs=1e-4)
