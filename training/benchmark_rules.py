"""How often a model states a yes or a no on OR-ShARC, and how often that is right.

python training/benchmark_rules.py MODEL or-sharc/
"""

import json
import random
from pathlib import Path
from typing import Any

import typer

import groundray
from groundray.cli.tables import print_table
from groundray.english.words import sentences


def read_examples(folder: Path) -> list[dict[str, Any]]:
    files = sorted(folder.glob("open_retrieval_sharc_*.json"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def as_turn(example: dict[str, Any], rule: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": example["question"]}]
    for exchange in example["history"]:
        messages.append({"role": "assistant", "content": exchange["follow_up_question"]})
        messages.append({"role": "user", "content": exchange["follow_up_answer"]})
    persona = sentences(example["scenario"]) if example["scenario"] else []
    return {"messages": messages, "persona": persona, "knowledge": [rule]}


def main(model: str, folder: Path, turns: int = 1000) -> None:
    rules = json.loads((folder / "id2snippet.json").read_bytes())
    examples = read_examples(folder)
    examples = random.Random(0).sample(examples, min(turns, len(examples)))
    replies = groundray.load(model).respond(
        [as_turn(example, rules[example["gold_snippet_id"]]) for example in examples]
    )
    labels = [e["answer"] if e["answer"] in ("Yes", "No") else "Ask" for e in examples]
    said = [r.reply.split(".")[0] if r.status == "answered" else r.status for r in replies]
    pairs = list(zip(said, labels, strict=True))
    print_table(
        ["Reply", "Label: Yes", "No", "Ask"],
        [[one, *(pairs.count((one, x)) for x in ("Yes", "No", "Ask"))] for one in sorted({*said})],
    )
    stated = [ours == label for ours, label in pairs if ours in ("Yes", "No")]
    print(f"states a yes or no on {len(stated)} of {len(pairs)} turns; {sum(stated)} are right")


if __name__ == "__main__":
    typer.run(main)
