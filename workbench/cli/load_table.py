"""`workbench load-table`."""

import sys
import warnings
from typing import Any

import click

import workbench
from workbench.cli.common import leave_out_for_loading, pairs


@click.command()
@click.argument("name")
@click.argument("path")
@click.option("--overwrite", is_flag=True, help="Replace a table of that name.")
@click.option("--delimiter", help=r"The separator, if it is not found; \t is a tab.")
@click.option("--encoding", default="utf-8", help="Such as cp1252 or utf-16.")
@click.option("--skip", default=0, help="Lines above the header.")
@click.option("--units", type=int, help="Rows to leave out below the header.")
@click.option("--footer", type=int, help="Lines to leave out at the end.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--names", metavar="A,B,...", help="Column names, for a file with no header.")
@click.option("--type", "types", multiple=True, metavar="COLUMN=TYPE", help="One column's type.")
@click.option("--missing", multiple=True, help="A value that stands for NULL.")
@click.option("--decimal", metavar=".|,", help="The decimal mark, if it is in doubt.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024.")
@click.option("--trim/--no-trim", default=True, help="Remove spaces around values.")
@click.option("--quotes/--no-quotes", default=True, help="Double quotes enclose values, and are not just text.")
def command(
    name: str, path: str, delimiter: str | None, names: str | None, types: tuple[str, ...], **rest: Any
) -> None:
    """Load the CSV, TSV or Parquet file PATH as the typed table NAME (or DATABASE.NAME), which jobs can read too."""
    with workbench.connect() as wb, warnings.catch_warnings():
        leave_out_for_loading(wb.profile)
        warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=sys.stderr)
        table = wb.load_table(
            name,
            path,
            delimiter="\t" if delimiter == r"\t" else delimiter,
            names=names.split(",") if names else None,
            types=pairs(types, "--type"),
            **rest,
        )
    print(f"Loaded {table} ({', '.join(f'{column} {kind}' for column, kind in table.columns.items())})")
