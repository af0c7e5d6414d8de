"""Precision and recall of the check on written replies, against BEGIN's labels.

python training/benchmark_support_check.py begin/
"""

import csv
from pathlib import Path

import typer

from groundray.cli.tables import print_table
from groundray.config import SupportConfig
from groundray.hardware import detect
from groundray.reranking.entailment import Entailment
from groundray.reranking.support import Support, keeps_to_words


def main(folder: Path) -> None:
    config = SupportConfig()
    entailment = Entailment(config.base, config.max_tokens, detect("auto", exact=False))
    support = Support(entailment, config.threshold)
    outcomes = {}
    for path in sorted(folder.glob("begin_dev_*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            outcomes[path.stem] = [
                (
                    keeps_to_words(row["response"], row["knowledge"], "", row["message"])
                    and support.is_entailed(row["response"], row["knowledge"]),
                    row["begin_label"] == "Fully attributable",
                )
                for row in csv.DictReader(file, delimiter="\t")
            ]
    outcomes["all"] = [pair for pairs in outcomes.values() for pair in pairs]
    rows = []
    for name, pairs in outcomes.items():
        passed, supported = (sum(column) for column in zip(*pairs, strict=True))
        right = 100 * pairs.count((True, True))
        rows.append([name, len(pairs), supported, passed, right / passed, right / supported])
    print_table(["Set", "Replies", "Supported", "Passed", "Precision", "Recall"], rows)


if __name__ == "__main__":
    typer.run(main)
