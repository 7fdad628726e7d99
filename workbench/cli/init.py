"""`workbench init`."""

import shlex
from pathlib import Path

import click

from workbench.shipped import copy_notebooks


@click.command()
@click.argument("directory", type=Path)
def command(directory: Path) -> None:
    """Copy the lessons, reports and job scripts into a folder. Files that are there stay as they are."""
    copied, edited = copy_notebooks(directory)
    print(f"Copied {len(copied)} files to {directory}.")
    for path in edited:
        print(f"Kept your {path}; delete it and run this again for a fresh copy.")
    print(f"Next: workbench lab {shlex.quote(str(directory))}")
