"""How often a model finds the labelled passage's paragraph among all those of its page.

python training/benchmark_pages.py MODEL paper --data FOCUS.json
"""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

import groundray
from groundray.cli.tables import print_table
from groundray.data.reading import read_turns


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def main(models: list[str], data: Annotated[Path, typer.Option(help="A FoCus file.")]) -> None:
    document = json.loads(data.read_bytes())
    dialogues = document["data"] if isinstance(document, dict) else document
    pages = {dialogue["dialogID"]: dialogue["knowledge"] for dialogue in dialogues}
    turns, answers = [], []
    for turn in read_turns(data):
        page, wanted = pages[turn.dialogue_id], plain(turn.knowledge[turn.knowledge_index].text)
        if holders := {index for index, text in enumerate(page) if wanted in plain(text)}:
            turns.append(turn.model_dump(include={"messages", "persona"}) | {"knowledge": page})
            answers.append(holders)
    rows = []
    for model in models:
        chosen = groundray.load(model).ground(turns)
        right = sum(c.knowledge_index in a for c, a in zip(chosen, answers, strict=True))
        rows.append([model, f"{right}/{len(turns)}", 100 * right / len(turns)])
    print_table(["Model", "Right", "%"], rows)


if __name__ == "__main__":
    typer.run(main)
