"""The loss of every step, written by the first worker and followed by the driver."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from groundray.locations import Location, StoreError
from groundray.progress import console, progress_bar

Record = dict[str, float]


class History:
    def __init__(self, file: Location) -> None:
        self.file = file
        self._offset = 0

    @staticmethod
    def append(path: Path, record: Record) -> None:
        with path.open("a") as file:
            file.write(f"{json.dumps(record)}\n")

    def news(self) -> list[Record]:
        """The records written since the last call."""
        if not self.file.exists():
            return []
        with self.file.open("rb") as file:
            file.seek(self._offset)
            whole_lines = file.read().rpartition(b"\n")[0]
        self._offset += len(whole_lines) + bool(whole_lines)
        return [json.loads(line) for line in whole_lines.splitlines()]

    def curve(self) -> list[Record]:
        """One record a step. Of steps that were repeated, the last. Clock times are left out."""
        last = {record["step"]: record for record in History(self.file).news()}
        return [{key: value for key, value in r.items() if key != "time"} for r in last.values()]


@contextmanager
def following(history: History, name: str, steps: int) -> Iterator[None]:
    """Show the progress of the steps that are recorded from now on."""
    stop = threading.Event()
    history.news()

    def follow() -> None:
        with progress_bar(name, steps) as bar:
            stopped = False
            while not stopped:
                stopped, records = stop.wait(0.5 if isinstance(history.file, Path) else 3), []
                with suppress(StoreError, OSError):  # the workers will say if it matters
                    records = history.news()
                for record in records:
                    bar.update(int(record["step"]), f"loss {record['loss']:.3f}")
                    if "valid_loss" in record:
                        console.print(
                            f"{name}: epoch {record['epoch']}, step {record['step']}/{steps}, "
                            f"validation loss {record['valid_loss']:.4f}"
                        )

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stop.set()
        follower.join()
