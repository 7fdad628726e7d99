"""`workbench load`."""

import click

import workbench
from workbench.cli.common import leave_out_for_loading
from workbench.movielens.loading import NAMES
from workbench.movielens.releases import RELEASES


@click.command(epilog=f"NAME is one of {', '.join(NAMES)}.")
@click.argument("name", default="ml-sample")
@click.option("--source", metavar="PATH", help="A zip or folder, in place of the download.")
@click.option("--rows", type=int, help="How many ratings `synthetic` has.")
def command(name: str, source: str | None, rows: int | None) -> None:
    """Load a MovieLens release into the file system, with a database of tables over it."""
    with workbench.connect() as wb:
        if name in RELEASES:
            leave_out_for_loading(wb.profile)
        print(wb.load_movielens(name, source, rows=rows))
