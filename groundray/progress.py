"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as columns
from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_SECONDS_BETWEEN_LINES = 30


class Bar:
    def __init__(self, display: columns.Progress, label: str, total: int) -> None:
        self._display = display
        self._task = display.add_task(label, total=total, note="")
        self._printed_at = time.monotonic()

    def update(self, done: int, note: str = "") -> None:
        task = self._display.tasks[0]
        if not task.completed:  # a resumed run did not get this far in an instant
            self._display.reset(self._task, completed=done, note=note)
        self._display.update(self._task, completed=done, note=note)
        if not console.is_terminal and time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._printed_at = time.monotonic()
            left = task.time_remaining
            parts = [
                f"{done}/{task.total}",
                note,
                f"{timedelta(seconds=left)} left" if left else "",
            ]
            console.print(f"{task.description}: {', '.join(filter(None, parts))}")


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Bar]:
    with columns.Progress(
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(),
        columns.MofNCompleteColumn(),
        columns.TextColumn("{task.fields[note]}", markup=False),
        columns.TimeRemainingColumn(),
        columns.TextColumn("left"),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=300,
    ) as display:
        yield Bar(display, label, total)
