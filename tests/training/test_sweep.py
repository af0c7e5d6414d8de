import json
from pathlib import Path

import pytest

import groundray
from groundray import storage
from groundray.config import DecodingConfig
from groundray.data.reading import SAMPLE, read_turns
from groundray.errors import GroundrayError
from groundray.metrics.scores import score
from groundray.training.space import Space, read_space, relevant
from tests.commands import run, running, wait_for


def test_a_sweep_resumes_and_writes_its_best_into_the_model(paper_model, remote, tmp_path):
    model, data = remote / "model", SAMPLE / "valid.jsonl"
    storage.publish_model(paper_model, model)
    space = tmp_path / "space.yaml"
    space.write_text("metric: chrf\ngrids: [{min_length: [2, 14]}, {strategy: sample}]")
    command, progress = (
        ["sweep", model, "--data", data, "--space", space],
        model / "sweep.partial.json",
    )
    with running(*command):
        wait_for(progress.exists)
    # A sweep that started again would not report this mark.
    storage.write_lines(
        progress, [progress.read_bytes().decode().replace('"chrf"', '"kept": 1, "chrf"')]
    )
    result = json.loads(run(*command, "--json").stdout)
    assert result == json.loads((model / "sweep.json").read_bytes()) and not progress.exists()
    assert any("kept" in trial for trial in result["trials"])
    best, *others = result["trials"]
    assert len(others) == 3 and best["chrf"] > others[-1]["chrf"]
    assert result["served"]["chrf"] == pytest.approx(best["chrf"], abs=0.5)
    bot, turns = groundray.load(str(model)), read_turns(data)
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
