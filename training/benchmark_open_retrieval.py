"""Choosing the labelled passage from one index of every passage, beside BM25.

python training/benchmark_open_retrieval.py MODEL --data valid.json --more train.json
"""

import tempfile
from pathlib import Path
from typing import Annotated

import bm25s
import Stemmer
import typer

import groundray
from groundray.cli.tables import print_table
from groundray.data.reading import read_turns
from groundray.retrieval.index.building import build_index
from groundray.retrieval.index.layout import IndexConfig


def bm25_choices(texts: list[str], queries: list[str]) -> list[str]:
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    peer = bm25s.BM25()
    peer.index(bm25s.tokenize(texts, **options), show_progress=False)
    found, _ = peer.retrieve(bm25s.tokenize(queries, **options), k=1, show_progress=False)
    return [texts[row[0]] for row in found]


def main(
    models: list[str],
    data: Annotated[Path, typer.Option()],
    more: Annotated[Path, typer.Option(help="Turns whose passages are indexed too.")],
) -> None:
    turns = read_turns(data)
    texts = sorted({p.text for turn in turns + read_turns(more) for p in turn.knowledge})
    bare = [turn.model_dump(include={"messages", "persona"}) for turn in turns]
    said = [[message.content for message in turn.messages] for turn in turns]
    spans = {"the whole history": 0, "the last exchange": 3, "the question": 1}
    choices = {
        f"BM25: persona and {name}": bm25_choices(
            texts,
            [" ".join([*t.persona, *own[-last:]]) for t, own in zip(turns, said, strict=True)],
        )
        for name, last in spans.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        build_index([groundray.Passage(text=text) for text in texts], Path(folder), IndexConfig())
        for model in models:
            groundings = groundray.load(model, index=folder).ground(bare)
            choices[model] = [grounding.knowledge[0].text for grounding in groundings]
    rows = []
    for name, chosen in choices.items():
        marks = [
            (len(turn.messages) == 1, text == turn.knowledge[turn.knowledge_index or 0].text)
            for turn, text in zip(turns, chosen, strict=True)
        ]
        groups = [[ok for first, ok in marks if first in kept] for kept in ({0, 1}, {1}, {0})]
        rows.append([name, *(100 * sum(group) / len(group) for group in groups)])
    print_table([f"{len(texts)} passages", "All turns", "First turns", "Later turns"], rows)


if __name__ == "__main__":
    typer.run(main)
