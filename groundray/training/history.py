"""The loss of every step, written by the first worker and followed by the driver."""

import json
from pathlib import Path

Record = dict[str, float]


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def append(self, record: Record) -> None:
        with self._path.open("a") as file:
            file.write(f"{json.dumps(record)}\n")

    def news(self) -> list[Record]:
        """The records written since the last call."""
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole_lines = file.read().rpartition(b"\n")[0]
        self._offset += len(whole_lines) + bool(whole_lines)
        return [json.loads(line) for line in whole_lines.splitlines()]

    def curve(self) -> list[Record]:
        """One record a step. Of steps that were repeated, the last. Clock times are left out."""
        last = {record["step"]: record for record in History(self._path).news()}
        return [{key: value for key, value in r.items() if key != "time"} for r in last.values()]
