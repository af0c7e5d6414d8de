from typing import Annotated

import typer

from groundray.cli.options import Overrides, Place, parse_overrides, source, target
from groundray.progress import console
from groundray.retrieval.index.layout import IndexConfig, check_writable


def index(
    paths: Annotated[
        list[Place],
        typer.Argument(
            metavar="PATH...", parser=source, help="Text, Markdown, HTML, PDF or JSONL; or folders."
        ),
    ],
    out: Annotated[
        Place, typer.Option(metavar="INDEX", parser=target, help="The index to write or update.")
    ],
    overrides: Overrides = None,
) -> None:
    """Index documents. Run again, it embeds only what changed."""
    from groundray.data.documents.reading import read_documents

    config = IndexConfig().override(parse_overrides(overrides))
    check_writable(out)
    passages = read_documents(paths, config.passage_characters, leave_out=out)

    from groundray.retrieval.index.building import build_index

    embedded, reused = build_index(passages, out, config)
    console.print(f"{len(passages)} passages: {embedded} embedded, {reused} reused")
    print(out)
