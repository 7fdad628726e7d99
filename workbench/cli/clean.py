"""`workbench clean`."""

import click

import workbench


@click.command()
def command() -> None:
    """Remove the scratch space that this home's killed sessions left. Running sessions keep theirs."""
    with workbench.connect() as wb:
        removed = wb.scratch.clean()
    for path, size in removed.items():
        print(f"Removed {path} ({size:,} bytes)")
    if not removed:
        print("Nothing to remove.")
