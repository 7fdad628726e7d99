"""A session's own in-memory DuckDB, which can open no file outside the session's workspace."""

from __future__ import annotations

import errno
import itertools
import os
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from workbench.hive.embedded.query import runtime
from workbench.hive.embedded.query.values import quote
from workbench.limits import MIB
from workbench.progress import Progress

_BATCH_ROWS = 1 << 17
_POLL_SECONDS = 0.25


class Duck:
    def __init__(self, workspace: Path) -> None:
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(workspace / "spill"),
                "memory_limit": f"{_memory_budget() // MIB}MiB",
            }
        )
        runtime.prepare(self.connection)
        self.connection.execute(f"""
            SET TimeZone = 'UTC';
            SET enable_progress_bar = true;
            SET enable_progress_bar_print = false;
            SET progress_bar_time = 0;
            SET allowed_directories = [{quote(f"{workspace}/")}];
            SET enable_external_access = false;
            SET lock_configuration = true;
        """)
        self._numbers = itertools.count()

    def close(self) -> None:
        self.connection.close()

    def new_name(self) -> str:
        return f"stored_{next(self._numbers)}"

    def run(self, sql: str) -> None:
        runtime.register_functions(self.connection, sql)
        self.connection.execute(sql)

    def batches(self, sql: str) -> pa.RecordBatchReader:
        runtime.register_functions(self.connection, sql)
        return self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        runtime.register_functions(self.connection, sql)
        return self.connection.execute(sql).fetchall()

    @contextmanager
    def seeing(self, name: str, rows: pa.Table) -> Iterator[None]:
        self.connection.register(name, rows if len(rows) > _BATCH_ROWS else rows.combine_chunks())
        try:
            yield
        finally:
            self.connection.unregister(name)

    @contextmanager
    def working(self, progress: Progress) -> Iterator[None]:
        """Around one statement: report how far it is, and turn DuckDB's failures into ours."""
        done = threading.Event()
        with progress("query") as advance:

            def report() -> None:
                while not done.wait(_POLL_SECONDS):
                    advance(max(self.connection.query_progress(), 0) / 100)

            reporter = threading.Thread(target=report, daemon=True)
            reporter.start()
            try:
                yield
            except BaseException as error:
                self.connection.interrupt()  # Its threads would otherwise carry on with an abandoned query.
                raise _translated(error) from None
            finally:
                done.set()
                reporter.join()


def _translated(error: BaseException) -> BaseException:
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
        return error.__cause__ or KeyboardInterrupt()
    if not isinstance(error, duckdb.Error):
        return error
    if "KeyboardInterrupt" in str(error):
        return KeyboardInterrupt()
    if os.strerror(errno.ENOSPC) in str(error):
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return runtime.explain(error)


def _memory_budget() -> int:
    """Past this DuckDB spills to disk. The rest is for the notebook, and for other kernels."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (cap := container.read_text().strip()).isdecimal():
        caps.append(int(cap))
    return min([memory, *(cap for cap in caps if cap > 0)]) // 3
