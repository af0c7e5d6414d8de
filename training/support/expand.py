"""Print the turns of these YAML files as JSONL, for `groundray evaluate`.

python training/support/expand.py training/support/heldout/*.yaml > heldout.jsonl
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml


def expand(path: Path) -> Iterator[dict[str, Any]]:
    document = yaml.safe_load(path.read_bytes())
    for number, turn in enumerate(document["turns"], 1):
        opposite = {"yes": ["No."], "no": ["Yes"], None: []}[turn.get("answer")]
        yield {
            "id": f"{path.stem}-{number}",
            "kind": turn["kind"],
            "messages": [
                {"role": ("user", "assistant")[position % 2], "content": text}
                for position, text in enumerate(turn["say"])
            ],
            "persona": document["profiles"].get(turn.get("profile"), []),
            "knowledge": document["passages"],
            "knowledge_index": turn["passage"],
            "persona_indices": turn["persona"],
            "must_contain": turn.get("must_contain", []),
            "must_not_contain": turn.get("must_not_contain", []) + opposite,
        }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for fields in expand(Path(name)):
            print(json.dumps(fields, ensure_ascii=False))
