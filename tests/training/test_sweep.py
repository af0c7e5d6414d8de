import json
import shutil
from pathlib import Path

import pytest

import groundray
from groundray.config import DecodingConfig
from groundray.data.reading import SAMPLE, read_turns
from groundray.errors import GroundrayError
from groundray.metrics.scores import score
from groundray.training.space import Space, read_space, relevant
from tests.commands import run


def test_the_best_trial_is_written_into_the_model(paper_model, tmp_path):
    model, data = shutil.copytree(paper_model, tmp_path / "model"), SAMPLE / "valid.jsonl"
    space = tmp_path / "space.yaml"
    space.write_text("metric: chrf\ngrids: [{min_length: [2, 14]}, {strategy: sample}]")
    result = json.loads(run("sweep", model, "--data", data, "--space", space, "--json").stdout)
    assert result == json.loads((model / "sweep.json").read_text())
    best, *others = result["trials"]
    assert len(others) == 3 and best["chrf"] > others[-1]["chrf"]
    assert result["served"]["chrf"] == pytest.approx(best["chrf"], abs=0.5)
    bot, turns = groundray.load(model), read_turns(data)
    assert relevant(bot.system.config.decoding) == best["decoding"]
    assert score(turns, bot.respond(turns))["chrf"] == pytest.approx(best["chrf"], abs=0.5)


def test_a_space_skips_repeats_and_impossible_lengths():
    grids = [{"min_length": [5, 50], "max_length": [20, 80], "top_p": [0.5, 0.9]}]
    lengths = [(s.min_length, s.max_length) for s in Space(grids=grids).settings(DecodingConfig())]
    assert lengths == [(5, 80), (5, 20), (50, 80)]


def test_a_space_with_an_unknown_setting_is_refused():
    with pytest.raises(GroundrayError, match="did you mean 'beam_size'"):
        Space(grids=[{"beamsize": [2]}]).settings(DecodingConfig())


@pytest.mark.parametrize("path", sorted(Path("training/sweeps").glob("*.yaml")), ids=str)
def test_shipped_spaces_load(path):
    assert len(read_space(path).settings(DecodingConfig())) > 1
