from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from groundray.data import archive


class DataSet(StrEnum):
    focus = "focus"


def fetch(
    data_set: Annotated[DataSet, typer.Argument(help="What to download.")],
    out: Annotated[Path, typer.Option(help="A new folder for its files.")] = Path("focus"),
    url: Annotated[str, typer.Option(help="Where the archive is.")] = archive.FOCUS_URL,
) -> None:
    """Download and unpack the official FoCus data."""
    for path in archive.fetch(url, out):
        print(path)
