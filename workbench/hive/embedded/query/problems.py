"""The compiler's two kinds of error, and where in the query they point.

`QueryError` says that Hive rejects the query too; `unsupported` that only the cluster can answer it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.errors import QueryError, UnsupportedError


def unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(f"The embedded back end does not support {what}. Run this on the `cluster` profile.")


@contextmanager
def located(offset: int | None) -> Iterator[None]:
    """Point errors at this offset in the query, unless something further in has claimed them."""
    try:
        yield
    except (QueryError, UnsupportedError) as error:
        if vars(error).get("offset") is None:
            vars(error)["offset"] = offset
        raise


@contextmanager
def positions_in(text: str) -> Iterator[None]:
    """Turn an error's offset into Hive's `line L:C`."""
    try:
        yield
    except (QueryError, UnsupportedError) as error:
        if (offset := vars(error).pop("offset", None)) is not None:
            line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1
            error.args = (f"line {line}:{column} {error}",)
        raise
