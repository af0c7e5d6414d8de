import json
import subprocess
import sys

from groundray.data.reading import SAMPLE
from tests.commands import printed

DATA = SAMPLE / "test.jsonl"
# Holds a cluster open while the command in its arguments joins it.
JOIN = """
import subprocess, sys
from groundray.cluster.session import ray_session
with ray_session():
    import ray
    address = ray.get_runtime_context().gcs_address
    command = [sys.executable, "-m", "groundray", *sys.argv[1:], "--address", address]
    subprocess.run(command, check=True)
"""


def test_leaderboard_files_from_the_public_test_shape(default_model, turns, tmp_path, capsys):
    dialogues = [
        {
            "dialogID": name,
            "utterance": [
                {
                    f"dialogue{number}": turn.question,
                    "persona_candidate": turn.persona,
                    "knowledge_candidate": [passage.text for passage in turn.knowledge],
                }
                for number, turn in enumerate(own, 1)
            ],
        }
        for name, own in (("A", turns[:3]), ("B", turns[6:8]))
    ]
    data = tmp_path / "test.json"
    data.write_text(json.dumps(dialogues))
    command = ["predict", default_model, "--data", data, "--out"]
    printed(capsys, *command, tmp_path / "plain.jsonl")
    printed(capsys, *command, tmp_path / "board", "--format", "focus")
    replies = [json.loads(line) for line in (tmp_path / "plain.jsonl").open(encoding="utf-8")]
    generation = json.loads((tmp_path / "board" / "answer_generation.json").read_text())
    texts = [{"generation": reply["reply"]} for reply in replies]
    assert generation == [{"A": texts[:3]}, {"B": texts[3:]}]
    grounding = json.loads((tmp_path / "board" / "answer_grounding.json").read_text())
    marks = [int(i in replies[4]["persona_indices"]) for i in range(len(turns[7].persona))]
    assert grounding[1]["B"][1] == {"pg": marks, "kg": replies[4]["knowledge_index"]}


def test_a_cluster_predicts_what_one_process_does(default_model, turns, tmp_path, capsys):
    data = tmp_path / "many.jsonl"
    copies = [  # enough for two shards, with the dialogues interleaved
        turn.model_copy(update={"dialogue_id": f"{turn.dialogue_id}{n}", "id": f"{turn.id}{n}"})
        for turn in turns
        for n in range(6)
    ]
    data.write_text("\n".join(turn.model_dump_json() for turn in copies), encoding="utf-8")
    quick = ["--set", "exact=true", "--set", "decoding.strategy=greedy", "--history", "own"]
    command = ["predict", default_model, "--data", data, *quick, "--out"]
    printed(capsys, *command, tmp_path / "here.jsonl")
    joined = [sys.executable, "-c", JOIN, *command, tmp_path / "there.jsonl"]
    subprocess.run(joined, check=True, timeout=600)
    here, there = (
        [(r["id"], r["reply"]) for r in map(json.loads, (tmp_path / name).open(encoding="utf-8"))]
        for name in ("here.jsonl", "there.jsonl")
    )
    assert here == there and [name for name, _ in there] == [turn.id for turn in copies]
