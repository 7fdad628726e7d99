"""What the lessons in `notebooks/workshop` import."""

import os
from pathlib import Path

from workbench.jupyter.lab import kernel_path
from workbench.shipped import WORK_FOLDER
from workbench.workshop.exercises import check

__all__ = ["check", "prepare"]


def prepare() -> None:
    """Make the lessons' work folder, and let `!python3` and `!workbench` mean this kernel's own."""
    Path(WORK_FOLDER).mkdir(exist_ok=True)
    os.environ["PATH"] = kernel_path()
