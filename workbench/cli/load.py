"""`workbench load`."""

from typing import Annotated

import typer

import workbench
from workbench.cli.common import new_app
from workbench.movielens.loading import NAMES

app = new_app()


@app.command()
def load(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}.")] = "ml-sample",
    source: Annotated[
        str | None, typer.Option(metavar="PATH", help="A zip or folder, in place of the download.")
    ] = None,
    rows: Annotated[int | None, typer.Option(help="How many ratings `synthetic` has.")] = None,
) -> None:
    """Load a MovieLens release into the file system, with a database of tables over it."""
    with workbench.connect() as wb:
        print(wb.load_movielens(name, source, rows=rows))
