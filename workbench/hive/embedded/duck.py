"""A session's own in-memory DuckDB, which can open no file outside the session's workspace."""

from __future__ import annotations

import errno
import glob
import itertools
import os
import resource
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from workbench.hive.embedded.query import runtime
from workbench.hive.embedded.query.values import quote
from workbench.limits import MIB
from workbench.progress import Advance, Progress

_BATCH_ROWS = 1 << 17
_POLL_SECONDS = 0.25

Result = TypeVar("Result")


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
            SET allowed_directories = [{quote(f"{workspace}/")}, {quote(glob.escape(f"{workspace}/"))}];
            SET enable_external_access = false;
            SET lock_configuration = true;
        """)
        self._numbers = itertools.count()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="duckdb")
        self._reader: pa.RecordBatchReader | None = None
        self._advance: Advance = lambda fraction: None

    def close(self) -> None:
        self._worker.shutdown()
        self.connection.close()

    def new_name(self) -> str:
        return f"stored_{next(self._numbers)}"

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        runtime.register_functions(self.connection, sql)
        return self._wait_for(lambda: self.connection.execute(sql).fetchall())

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        runtime.register_functions(self.connection, sql)
        self._reader = reader = self._wait_for(lambda: self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS))
        while (batch := self._wait_for(lambda: _next_batch(reader))) is not None:
            yield batch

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
        try:
            with progress("query") as self._advance:
                yield
        except duckdb.Error as error:
            if os.strerror(errno.ENOSPC) in str(error):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
            raise runtime.explain(error) from None
        except MemoryError as error:
            raise runtime.explain(duckdb.OutOfMemoryException(str(error))) from None
        finally:
            self._advance = lambda fraction: None
            if self._reader is not None:  # Unread rows would hold the connection.
                self._reader.close()
                self._reader = None

    def _wait_for(self, call: Callable[[], Result]) -> Result:
        """On a thread of its own, since DuckDB may not look at signals for minutes."""
        future = self._worker.submit(call)
        try:
            while wait([future], _POLL_SECONDS).not_done:
                self._advance(max(self.connection.query_progress(), 0) / 100)
        finally:
            while not future.done():
                self.connection.interrupt()
                wait([future], _POLL_SECONDS)
        return future.result()


def _next_batch(reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
    try:
        return next(reader, None)
    except (OSError, pa.ArrowException) as error:  # Arrow passes on only the message of DuckDB's error.
        kind = duckdb.OutOfMemoryException if "Out of Memory" in str(error) else duckdb.Error
        raise kind(str(error)) from None


def _memory_budget() -> int:
    """Past this DuckDB spills to disk. The rest is for the notebook, and for other kernels."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (cap := container.read_text().strip()).isdecimal():
        caps.append(int(cap))
    return min([memory, *(cap for cap in caps if cap > 0)]) // 3
