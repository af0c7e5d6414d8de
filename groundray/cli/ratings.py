from typing import Annotated

import typer

from groundray.cli.options import AsJson, Data, Place, source, target
from groundray.cli.tables import print_json, print_table
from groundray.data.files import naming
from groundray.data.ratings import RATED, Vote, rating_sheet, ssa, votes
from groundray.data.reading import read_predictions, read_turns
from groundray.data.tables import table_rows
from groundray.errors import GroundrayError
from groundray.storage import writing

app = typer.Typer(help="Have people rate replies.", no_args_is_help=True)


@app.command()
def export(
    predictions: Annotated[Place, typer.Argument(parser=source, help="What `predict` wrote.")],
    data: Data,
    out: Annotated[Place, typer.Option(parser=target, help="The .csv file to write.")],
) -> None:
    """Write a sheet with a row for each reply, and two columns to fill in."""
    if out.exists() or out.suffix != ".csv":  # it may hold someone's ratings
        raise GroundrayError(f"{out}: the output must be a new .csv file")
    turns = read_turns(data)
    sheet = rating_sheet(turns, read_predictions(predictions, turns))
    with writing(out) as draft:
        draft.write_text(sheet, encoding="utf-8-sig", newline="")  # Excel needs the mark
    print(out)


@app.command()
def score(
    sheets: Annotated[list[Place], typer.Argument(parser=source, help="One for each rater.")],
    as_json: AsJson = False,
) -> None:
    """Give the Sensibleness and Specificity Average of filled sheets."""
    every, columns = list[Vote](), {"number", *RATED}
    for sheet in sheets:
        with naming(sheet):
            every += votes(table_rows(sheet, columns.issubset, ", ".join(sorted(columns))))
    result = ssa(every)
    if as_json:
        print_json(result)
    else:
        print_table(["Ratings", ""], [(key.replace("_", " "), n) for key, n in result.items()])
