"""What a job runs: a command whose results are marked, since Ray keeps both streams in one log."""

from contextlib import redirect_stdout
from io import StringIO

from groundray.cluster.bundle import enter_bundle

RESULT = "result| "


def _run() -> None:
    from groundray.cli.main import main

    enter_bundle()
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
