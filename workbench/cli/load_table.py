"""`workbench load-table`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import workbench
from workbench.cli.common import leave_out_pandas, new_app, pairs

app = new_app()


@app.command()
def load_table(
    name: Annotated[str, Argument(help="The table, as NAME or DATABASE.NAME.")],
    path: Annotated[Path, Argument(help="A CSV, TSV or Parquet file on this machine.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a table of that name.")] = False,
    delimiter: Annotated[str | None, Option(help=r"The separator, if it is not found; \t is a tab.")] = None,
    encoding: Annotated[str, Option(help="Such as cp1252 or utf-16.")] = "utf-8",
    skip: Annotated[int, Option(help="Lines above the header.")] = 0,
    units: Annotated[int | None, Option(help="Lines to leave out below the header.")] = None,
    footer: Annotated[int | None, Option(help="Lines to leave out at the end.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names columns.")] = None,
    names: Annotated[str | None, Option(metavar="A,B,...", help="Column names, for a file with no header.")] = None,
    types: Annotated[list[str] | None, Option("--type", metavar="COLUMN=TYPE", help="One column's type.")] = None,
    missing: Annotated[list[str] | None, Option(metavar="TEXT", help="A value that stands for NULL.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if it is in doubt.")] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    trim: Annotated[bool, Option(help="Remove spaces around values.")] = True,
    quotes: Annotated[bool, Option(help="Double quotes enclose values, and are not just text.")] = True,
) -> None:
    """Load a CSV, TSV or Parquet file as a typed table that jobs can read too."""
    leave_out_pandas()
    with workbench.connect() as wb, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"note: {message}", file=sys.stderr)
        table = wb.load_table(
            name,
            path,
            overwrite=overwrite,
            delimiter="\t" if delimiter == r"\t" else delimiter,
            encoding=encoding,
            skip=skip,
            units=units,
            footer=footer,
            header=header,
            names=names.split(",") if names else None,
            types=pairs(types, "--type"),
            missing=missing or (),
            decimal=decimal,
            day_first=day_first,
            trim=trim,
            quotes=quotes,
        )
    print(f"Loaded {table} ({', '.join(f'{column} {kind}' for column, kind in table.columns.items())})")
