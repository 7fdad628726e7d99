"""How engines, which print nothing, say how far they are."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
"""Takes the fraction done, from 0 to 1. May be called from any thread."""

Progress = Callable[[str], AbstractContextManager[Advance]]
"""Opens one labelled step: `with progress("map") as advance: advance(0.5)`."""


@contextmanager
def silent(label: str) -> Iterator[Advance]:
    yield lambda fraction: None
