"""`workbench lab`."""

from pathlib import Path

import click

from workbench.jupyter.lab import open_lab


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[DIRECTORY] [JUPYTER OPTIONS]")
def command(arguments: tuple[str, ...]) -> None:
    """Open JupyterLab on the welcome notebook, on loopback and with its token on.

    DIRECTORY gets a copy of the notebooks if it has none. By default it is this folder, if `workbench init` filled it,
    else ./workbench-notebooks. For example: workbench lab course --port 8890 --no-browser
    """
    options = list(arguments)
    directory = Path(options.pop(0)) if options and not options[0].startswith("-") else None
    open_lab(directory, options)
