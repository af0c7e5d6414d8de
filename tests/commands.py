"""Running the command line as a user would."""

import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from groundray.cli.main import main
from groundray.dialogue import Turn

COMMAND = [sys.executable, "-m", "groundray"]


def chat(*texts, **fields):
    """A turn whose texts are the user's and the assistant's by turns."""
    roles = ["user", "assistant"] * len(texts)
    return Turn(
        messages=[{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)], **fields
    )


def settings(values):
    return [part for key, value in values.items() for part in ("--set", f"{key}={value}")]


def run(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done


@contextmanager
def running(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)


def call(*arguments):
    """In this process, which is quicker. Returns the exit status, or the error's text."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(sys, "argv", ["groundray", *map(str, arguments)])
        main()
    return stopped.value.code


def printed(capsys, *arguments):
    capsys.readouterr()
    assert call(*arguments) == 0
    return capsys.readouterr().out


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
