"""The peak memory of `groundray train paper`, on synthetic sets of several sizes.

python training/benchmark_memory.py 1000 50000
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import typer

from groundray.cli.tables import print_table
from groundray.data.reading import SAMPLE, read_turns


def write_set(path: Path, size: int) -> None:
    """Copies of the sample, each with passages of its own."""
    sample = read_turns(SAMPLE / "train.jsonl")
    with path.open("w", encoding="utf-8") as file:
        for number in range(size):
            copy, turn = number // len(sample), sample[number % len(sample)]
            passages = [p.model_copy(update={"text": f"{p.text} {copy}"}) for p in turn.knowledge]
            own = {"dialogue_id": f"{turn.dialogue_id}/{copy}", "knowledge": passages}
            print(turn.model_copy(update=own).model_dump_json(), file=file)


def peaks(folder: Path) -> list[float]:
    """Resident megabytes, sampled: of the driver, and of each network's worker."""
    data = ["--train", str(folder / "turns.jsonl"), "--valid", str(SAMPLE / "valid.jsonl")]
    command = ["train", "paper", *data, "--out", str(folder / "model"), "--max-steps", "2"]
    driver = psutil.Popen([sys.executable, "-m", "groundray", *command], stdout=subprocess.DEVNULL)
    most: dict[int, float] = {}
    while driver.poll() is None:
        with suppress(psutil.Error):
            for process in [driver, *driver.children(recursive=True)]:
                if process is driver or "RayTrainWorker" in "".join(process.cmdline()[:1]):
                    most[process.pid] = max(most.get(process.pid, 0), process.memory_info().rss)
        time.sleep(0.2)
    if driver.returncode:
        raise typer.Exit(driver.returncode)
    return [round(size / 1e6) for size in most.values()]


def main(sizes: list[int]) -> None:
    rows = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_set(data := Path(folder, "turns.jsonl"), size)
            rows.append([size, round(data.stat().st_size / 1e6), *peaks(Path(folder))])
    print_table(["Turns", "File, MB", "Driver", "Worker: persona", "Worker: generator"], rows)


if __name__ == "__main__":
    typer.run(main)
