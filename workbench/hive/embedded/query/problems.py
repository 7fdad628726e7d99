"""The compiler's errors, and where in the query they point.

`QueryError` says that Hive rejects the query too; `unsupported` that only the cluster can answer it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.errors import QueryError, UnsupportedError


def unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(f"The embedded back end does not support {what}. Run this on the `cluster` profile.")


def mistaken(what: str) -> UnsupportedError:
    """For a query on which the cluster's answer is wrong: the right one here would only hide that."""
    return UnsupportedError(f"Refused, because Hive 4.0.1 gives wrong answers for {what}.")


class located:
    """Point errors at this offset in the query, unless something further in has claimed them."""

    def __init__(self, offset: int) -> None:
        self._offset = offset

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, QueryError | UnsupportedError):
            vars(error).setdefault("offset", self._offset)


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
