"""A session's own in-memory DuckDB, which can open no file outside the session's workspace."""

from __future__ import annotations

import errno
import glob
import itertools
import os
import re
import resource
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from workbench.hive.embedded.query import runtime
from workbench.hive.embedded.query.values import quote
from workbench.limits import MIB
from workbench.progress import Advance

_FETCH_ROWS = 1 << 12
"""Few, since rows may be of any size. They are passed on in larger batches."""
_BATCH_ROWS, _BATCH_BYTES = 1 << 17, 32 * MIB
_POLL_SECONDS = 0.25
_NO_MEMORY = re.compile(
    r"[\w :]*(Out of Memory|bad_alloc|Failed to (allocate|pin)|could not allocate|maximum total string)"
)
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Result = TypeVar("Result")


class Duck:
    """Its failures are ours: `WorkbenchError`, or `OSError` for a full disk."""

    def __init__(self, workspace: Path, advance: Advance) -> None:
        self.memory = _memory_budget()
        self._advance = advance
        self._numbers = itertools.count()
        self._seen: set[str] = set()
        self._passing: list[str] = []
        self._reader: pa.RecordBatchReader | None = None
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="duckdb")
        self.connection = _connect(workspace, self.memory)

    def close(self) -> None:
        self._worker.shutdown()
        self.connection.close()

    def new_name(self) -> str:
        """For a table that goes when the statement ends, unless it is kept."""
        self._passing.append(f"stored_{next(self._numbers)}")
        return self._passing[-1]

    def keep(self, name: str, *, instead_of: Iterable[str]) -> None:
        self._passing = [*instead_of, *(other for other in self._passing if other != name)]

    def see(self, name: str, rows: pa.Table) -> None:
        self.connection.register(name, rows.combine_chunks() if rows.column(0).num_chunks > 16 else rows)
        self._seen.add(name)

    def is_in_arrow(self, name: str) -> bool:
        return name in self._seen

    def drop(self, names: Iterable[str]) -> None:
        for name in list(names):
            if name in self._seen:
                self.connection.unregister(name)
                self._seen.remove(name)
            else:
                self.run(f"DROP TABLE IF EXISTS {name}")
            if name in self._passing:
                self._passing.remove(name)

    def end_statement(self) -> None:
        if self._reader is not None:  # Unread rows would hold the connection.
            self._reader.close()
            self._reader = None
        self.drop(self._passing)

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        runtime.register_functions(self.connection, sql)
        return self._wait_for(lambda: self.connection.execute(sql).fetchall())

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        runtime.register_functions(self.connection, sql)
        self._reader = reader = self._wait_for(lambda: self.connection.sql(sql).to_arrow_reader(_FETCH_ROWS))
        gathered = _gathered(reader)
        while (batch := self._wait_for(lambda: next(gathered, None))) is not None:
            yield batch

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
        try:
            return future.result()
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            raise _explained(error) from None


def _connect(workspace: Path, memory: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(workspace / "spill"),
            "memory_limit": f"{memory // MIB}MiB",
        }
    )
    runtime.prepare(connection)
    return connection.execute(f"""
        SET TimeZone = 'UTC';
        SET enable_progress_bar = true;
        SET enable_progress_bar_print = false;
        SET progress_bar_time = 0;
        SET allowed_directories = [{quote(f"{workspace}/")}, {quote(glob.escape(f"{workspace}/"))}];
        SET enable_external_access = false;
        SET lock_configuration = true;
    """)


def _gathered(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    batches, rows, size = [], 0, 0
    for batch in reader:
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield _joined(batches)
            batches, rows, size = [], 0, 0
    if batches:
        yield _joined(batches)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches(batches) if len(batches) > 1 else batches[0]


def _explained(error: Exception) -> Exception:
    """Arrow passes on only the message of DuckDB's error."""
    message = str(error)
    if isinstance(error, MemoryError) or _NO_MEMORY.match(message):
        return MemoryError(message)
    for code in _DISK_ERRORS if re.match("IO Error|TransactionContext", message) else ():
        if os.strerror(code) in message:
            return OSError(code, os.strerror(code))
    return runtime.explain(error if isinstance(error, duckdb.Error) else duckdb.Error(message))


def _memory_budget() -> int:
    """Past this DuckDB spills to disk. The rest is for the notebook, and for other kernels."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # These two also count what allocators only reserve, which is about as much again as they use.
    caps = [resource.getrlimit(kind)[0] // 2 for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (cap := container.read_text().strip()).isdecimal():
        caps.append(int(cap))
    return min([memory, *(cap for cap in caps if cap > 0)]) // 3
