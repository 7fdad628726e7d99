"""`workbench init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import new_app
from workbench.shipped import copy_notebooks

app = new_app()


@app.command()
def init(directory: Annotated[Path, typer.Argument(help="Created if it is not there.")]) -> None:
    """Copy the lessons, reports and job scripts into a folder. Files that are there stay as they are."""
    copied, edited = copy_notebooks(directory)
    print(f"Copied {len(copied)} files to {directory}.")
    for path in edited:
        print(f"Kept your {path}; delete it and run this again for a fresh copy.")
    print(f"Next: workbench lab {shlex.quote(str(directory))}")
