"""What a job runs: a command whose results are marked, since Ray keeps both streams in one log."""

import os
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

RESULT = "result| "


def _run() -> None:
    from groundray.cli.main import main

    os.chdir(Path(__file__).parents[2])  # the inputs lie beside the package
    results = StringIO()
    try:
        with redirect_stdout(results):
            main()
    finally:
        results.seek(0)
        for line in results:
            print(RESULT + line.removesuffix("\n"))


if __name__ == "__main__":
    _run()
