"""The `groundray` command."""

import logging
import os
import sys
from typing import Annotated

import typer

from groundray.cli import (
    calibrate,
    chat,
    convert,
    demo,
    evaluate,
    fetch,
    index,
    inspect,
    jobs,
    ratings,
    reproduce,
    serve,
    submit,
    sweep,
    train,
)
from groundray.errors import GroundrayError

app = typer.Typer(
    help="Train, tune and serve dialogue models grounded in knowledge and persona.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("groundray"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for command in (
    demo.demo,
    inspect.check,
    convert.convert,
    train.train,
    sweep.sweep,
    evaluate.predict,
    evaluate.score,
    evaluate.evaluate,
    calibrate.calibrate,
    index.index,
    chat.chat,
    serve.serve,
    submit.submit,
    inspect.systems,
    reproduce.reproduce,
    fetch.fetch,
):
    app.command()(command)
app.add_typer(ratings.app, name="ratings")
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    logger = logging.getLogger("groundray")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="groundray")
    except (GroundrayError, OSError) as error:
        if os.environ.get("GROUNDRAY_DEBUG"):
            raise
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"error: {error.filename}: {error.strerror}")
        sys.exit(f"error: {error}")
