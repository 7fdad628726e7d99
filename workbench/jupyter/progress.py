"""Progress bars for terminals and notebooks. A step that ends quickly shows none, and no bar outlasts its step."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from workbench import markup
from workbench.progress import Advance, silent
from workbench.saving import REPORT_DIR_VARIABLE

_DELAY_SECONDS = 0.5
_REDRAW_SECONDS = 0.2


def progress_bar(label: str) -> AbstractContextManager[Advance]:
    if REPORT_DIR_VARIABLE in os.environ:
        return silent(label)
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _notebook_bar(label)
    return _terminal_bar(label) if sys.stderr.isatty() else silent(label)


@contextmanager
def _terminal_bar(label: str) -> Iterator[Advance]:
    from tqdm import tqdm

    layout = "{desc:<8} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(desc=label, total=1, bar_format=layout, delay=_DELAY_SECONDS, miniters=0, leave=False) as bar:

        def advance(fraction: float) -> None:
            bar.update(min(fraction, 1) - bar.n)

        yield advance


@contextmanager
def _notebook_bar(label: str) -> Iterator[Advance]:
    """Plain HTML, which needs no widget support and follows the theme."""
    from IPython.display import DisplayHandle

    handle = DisplayHandle()
    started = time.monotonic()
    next_drawing = started + _DELAY_SECONDS
    draw = handle.display
    drawing = threading.Lock()

    def advance(fraction: float) -> None:
        nonlocal next_drawing, draw
        with drawing:
            if (now := time.monotonic()) >= next_drawing:
                status = f"{fraction:.0%} after {now - started:.0f} s"
                bar = f'<progress value="{fraction:.3f}" style="width:20em"></progress>'
                html = f"<label>{bar} {markup.text(label)}: {status}</label>"
                draw({"text/html": html, "text/plain": f"{label}: {status}"}, raw=True)
                next_drawing, draw = now + _REDRAW_SECONDS, handle.update

    try:
        yield advance
    finally:
        if draw == handle.update:
            handle.update({"text/plain": ""}, raw=True)
