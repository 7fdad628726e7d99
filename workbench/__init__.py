"""Hadoop Streaming and Hive from Jupyter, on an embedded back end or a real cluster."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from workbench.errors import (
    ClusterError,
    DataError,
    HomeError,
    JobError,
    LimitError,
    ProfileError,
    QueryError,
    ReportError,
    ServiceError,
    UnsupportedError,
    UsageError,
    WorkbenchError,
)
from workbench.pool import mapreduce
from workbench.shipped import job_script
from workbench.streaming.stages.task.reporting import count, status

if TYPE_CHECKING:
    from workbench.session import Session

__all__ = [
    "ClusterError",
    "DataError",
    "HomeError",
    "JobError",
    "LimitError",
    "ProfileError",
    "QueryError",
    "ReportError",
    "ServiceError",
    "UnsupportedError",
    "UsageError",
    "WorkbenchError",
    "connect",
    "count",
    "job_script",
    "mapreduce",
    "status",
]


def connect(profile: str | None = None) -> Session:
    """Open a session on `profile`, else `WORKBENCH_PROFILE`, else `workbench.toml`'s default, else `local`."""
    from workbench.jupyter.progress import progress_bar
    from workbench.profiles import resolve_profile
    from workbench.session import Session

    session = Session(resolve_profile(profile), progress=progress_bar)
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        from workbench.jupyter.magics import register

        register(shell, lambda: session)
    return session
