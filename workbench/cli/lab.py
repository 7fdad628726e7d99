"""`workbench lab`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import new_app
from workbench.jupyter.lab import open_lab

app = new_app()


@app.command(context_settings={"ignore_unknown_options": True})
def lab(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DIRECTORY] [JUPYTER OPTIONS]", help="For example: course --port 8890 --no-browser"),
    ] = None,
) -> None:
    """Open JupyterLab on the welcome notebook, on loopback and with its token on.

    DIRECTORY gets a copy of the notebooks if it has none. By default it is this folder, if `workbench init` filled it,
    else ./workbench-notebooks.
    """
    options = list(arguments or [])
    directory = Path(options.pop(0)) if options and not options[0].startswith("-") else None
    open_lab(directory, options)
