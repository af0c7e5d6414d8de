"""What every system owes: it trains, exports, loads, predicts and is served, on plain turns."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from groundray.data.reading import SAMPLE
from groundray.systems import SYSTEMS
from tests.commands import call, settings


@pytest.fixture(scope="module")
def made(tmp_path_factory, tiny_cross_encoder, tiny_settings, default_model, paper_model, turns):
    root = tmp_path_factory.mktemp("systems")
    plans = {name: (str(root / name), tiny_settings(name)) for name in SYSTEMS}
    bases = dict.fromkeys(("general.base", "embedder.base"), str(tiny_cross_encoder))
    plans |= {
        "default": (str(default_model), {}),  # these two were trained by the command itself
        "paper": (str(paper_model), {}),
        "pretrained": ("pretrained", bases | {"checks": False}),
    }
    plain = turns[1].model_dump_json(include={"messages", "persona", "knowledge"})
    (root / "turn.json").write_text(plain)
    script = Path(__file__).with_name("every_system.py")
    subprocess.run([sys.executable, script, root, json.dumps(plans)], check=True, timeout=3600)
    return root, plans


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_is_served_as_it_predicts(made, name, turns, tmp_path):
    root, plans = made
    model, own = plans[name]
    changes = {"exact": True} | (own if model == "pretrained" else {})
    changes |= {"decoding.alpha": 1} if name == "phmn" else {}  # it was swept after it was opened
    files = ["--data", SAMPLE / "test.jsonl", "--out", tmp_path / "replies.jsonl"]
    assert call("predict", model, *files, *settings(changes)) == 0
    replies = list(map(json.loads, (tmp_path / "replies.jsonl").read_text().splitlines()))
    assert [reply["id"] for reply in replies] == [turn.id for turn in turns]
    served = json.loads((root / f"{name}.json").read_bytes())
    for field in ("reply", "status", "knowledge_index", "persona_indices"):
        assert served[field] == replies[1][field]
    assert {path.suffix for path in Path(model).rglob("*.*")} <= {".json", ".safetensors"}


def test_a_model_that_chooses_from_a_pool_is_swept(made):
    trials = json.loads((made[0] / "phmn/sweep.json").read_bytes())["trials"]
    assert sorted(trial["decoding"]["alpha"] for trial in trials) == [0, 1, 2]
