"""Starting JupyterLab."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from workbench.shipped import WELCOME, copy_notebooks


def open_lab(directory: Path | None, jupyter_options: list[str]) -> NoReturn:
    """Become a Jupyter server on `directory`, which first gets a copy of the notebooks if it has none."""
    if directory is None:
        directory = Path() if Path(WELCOME).exists() else Path("workbench-notebooks")
    if not (directory / WELCOME).exists():
        copy_notebooks(directory)
        print(f"Your copy of the notebooks is in {directory.resolve()}", flush=True)
    defaults = {
        "--ip": "127.0.0.1",
        "--ServerApp.root_dir": str(directory.resolve()),
        "--LabApp.default_url": f"/lab/tree/{WELCOME}",
        # The guides open as pages, and nothing asks for news in a classroom with no network.
        "--LabApp.app_settings_dir": str(Path(__file__).with_name("lab_settings")),
        "--ServerApp.allow_root": "True",
    }
    given = {option.partition("=")[0] for option in jupyter_options}
    options = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    environment = {**os.environ, "PATH": kernel_path(), "JUPYTER_PREFER_ENV_PATH": "1"}
    os.execve(sys.executable, [sys.executable, "-m", "jupyterlab", *options, *jupyter_options], environment)


def kernel_path() -> str:
    """A `PATH` on which the kernel and shell cells find this interpreter and this `workbench`, activated or not."""
    programs, path = f"{Path(sys.executable).parent}{os.pathsep}", os.environ.get("PATH", os.defpath)
    return programs + path.removeprefix(programs)
