"""What the lessons in `notebooks/workshop` import."""

import os
import sys
from pathlib import Path

from workbench.shipped import WORK_FOLDER
from workbench.workshop.exercises import check

__all__ = ["check", "prepare"]


def prepare() -> None:
    """Make the lessons' work folder, and let `!python3` and `!workbench` mean this kernel's own."""
    Path(WORK_FOLDER).mkdir(exist_ok=True)
    programs, path = str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)
    if not path.startswith(programs + os.pathsep):
        os.environ["PATH"] = programs + os.pathsep + path
