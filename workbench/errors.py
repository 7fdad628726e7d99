"""The error tree. File errors are not here: they are Python's own `OSError` kinds."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial


class WorkbenchError(Exception):
    """Says what failed and what to do next. Java and Thrift output waits in `detail`."""

    exit_status = 1

    def __init__(self, message: str, *, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of our own stack frames."""
        return f"{type(self).__name__}: {self}".splitlines()


class UsageError(WorkbenchError, ValueError):
    """An argument that cannot be used as given."""


class UnsupportedError(WorkbenchError):
    """The embedded back end refuses, since it might not give the cluster's answer."""


class LimitError(WorkbenchError):
    """Input past one of the limits in `workbench.limits`."""


class ProfileError(WorkbenchError):
    """A profile is unknown or wrongly described."""


class HomeError(WorkbenchError):
    """`WORKBENCH_HOME` holds something that this release cannot open."""


class ServiceError(WorkbenchError):
    """HDFS, YARN or HiveServer2 cannot be reached, or turns us away."""


class ClusterError(WorkbenchError):
    """The bundled cluster cannot be fetched, started or stopped."""


class DataError(WorkbenchError):
    """A data set or a user's file cannot be fetched or read as it is."""


class JobError(WorkbenchError):
    """A streaming job was refused, failed or was killed."""


class QueryError(WorkbenchError):
    """A HiveQL statement was rejected or failed."""


class ReportError(WorkbenchError):
    """A report could not be started or finished."""


def show_briefly(error: BaseException, message: str) -> None:
    """Give one of Python's own exceptions the short form that ours have in IPython."""
    vars(error)["_render_traceback_"] = partial(list, [f"{type(error).__name__}: {message}"])


@contextmanager
def brief_interrupt(message: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        show_briefly(interrupt, message)
        raise
