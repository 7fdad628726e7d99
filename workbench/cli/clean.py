"""`workbench clean`."""

import workbench
from workbench.cli.common import new_app

app = new_app()


@app.command()
def clean() -> None:
    """Remove the scratch space that this home's killed sessions left. Running sessions keep theirs."""
    with workbench.connect() as wb:
        removed = wb.scratch.clean()
    for path, size in removed.items():
        print(f"Removed {path} ({size:,} bytes)")
    if not removed:
        print("Nothing to remove.")
