import json

import pytest

from groundray.data.reading import SAMPLE
from tests.commands import printed, run, settings

DATA = ["--train", SAMPLE / "train.jsonl", "--valid", SAMPLE / "valid.jsonl"]


def test_rows_match_evaluate_and_those_beyond_the_budget_are_marked(tiny_paper, tmp_path, capsys):
    tiny = {key: value for key, value in tiny_paper.items() if not key.startswith("decoding.")}
    options = ["--out", tmp_path, "--epochs", 1, "--max-steps", 2, "--json", *settings(tiny)]
    result = json.loads(run("reproduce", *DATA, *options).stdout)
    rows = {(row["table"], row["setting"], row["metric"]): row for row in result["rows"]}
    assert len(rows) == 35 and (result["short_epochs"], result["long_epochs"]) == (1, None)
    skipped = {setting for (_, setting, _), row in rows.items() if row["measured"] is None}
    assert skipped == {"beam, long training"}

    (model,) = (path.parent for path in tmp_path.glob("*/manifest.json"))
    exact = ["--data", DATA[-1], "--json", "--set", "exact=true"]
    scores = json.loads(printed(capsys, "evaluate", model, *exact))
    for key in (
        ("Knowledge query", "each persona + question", "knowledge_accuracy"),
        ("Persona threshold", "0.5, fine-tuned", "persona_accuracy"),
        ("Generation", "beam, short training", "rouge_l"),
    ):
        assert rows[key]["measured"] == pytest.approx(scores[key[2]])


def test_with_no_budget_nothing_is_trained(tiny_paper, tmp_path, capsys):
    options = ["--out", tmp_path, "--epochs", 0, "--turns", 6, *settings(tiny_paper)]
    table = printed(capsys, "reproduce", *DATA, *options)
    assert table.count("not run") == 26 and "94.69" in table and not list(tmp_path.iterdir())
