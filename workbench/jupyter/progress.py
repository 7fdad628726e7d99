"""Progress bars for terminals and notebooks."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.progress import Advance


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    yield lambda fraction: None
