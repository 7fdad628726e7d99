"""Hands each statement to the code for its kind."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from workbench.errors import LimitError, QueryError, UsageError
from workbench.hive.embedded.compiling import Scope
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import ChangedMeanwhile, State
from workbench.hive.embedded.statements import alter, commands, create, databases, drop, insert, load, partitions
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.describe import describe
from workbench.hive.embedded.statements.show import show
from workbench.hive.engine import QueryResult
from workbench.hive.results import collect
from workbench.progress import Progress, silent
from workbench.storage.filesystem import FileSystem

Handler = Callable[[State, Cursor], QueryResult | None]

HANDLERS: dict[str, Handler] = {
    "USE": databases.use,
    "CREATE DATABASE": databases.create_database,
    "CREATE SCHEMA": databases.create_database,
    "CREATE VIEW": create.create_view,
    "CREATE OR REPLACE VIEW": partial(create.create_view, replacing=True),
    "CREATE": create.create_table,
    "ALTER DATABASE": databases.alter_database,
    "ALTER SCHEMA": databases.alter_database,
    "ALTER TABLE": alter.alter_table,
    "ALTER VIEW": partial(alter.alter_table, view=True),
    "DROP DATABASE": databases.drop_database,
    "DROP SCHEMA": databases.drop_database,
    "DROP TABLE": drop.drop_table,
    "DROP VIEW": partial(drop.drop_table, view=True),
    "TRUNCATE": drop.truncate,
    "LOAD DATA": load.load_data,
    "MSCK": partitions.repair,
    "ANALYZE TABLE": commands.analyze,
    "SHOW": show,
    "DESCRIBE": describe,
    "DESC": describe,
    "SET": commands.set_value,
    "RESET": commands.reset,
    "ADD": commands.add,
    "DELETE": commands.delete,
    "LIST": commands.list_resources,
}
ON_THE_CLUSTER_ONLY = (
    "EXPLAIN", "DFS", "EXPORT", "IMPORT", "GRANT", "REVOKE", "LOCK", "UNLOCK", "RELOAD", "START TRANSACTION", "COMMIT",
    "ROLLBACK", "ABORT", "KILL", "REPL", "PREPARE", "EXECUTE", "DROP TEMPORARY",
    *(f"{verb} {kind}" for verb in ("CREATE", "ALTER", "DROP") for kind in ("MATERIALIZED VIEW", "SCHEDULED QUERY")),
    *(f"{verb} {kind}" for verb in ("CREATE", "DROP") for kind in ("FUNCTION", "ROLE", "CONNECTOR")),
)  # fmt: skip


class EmbeddedEngine:
    """A `SqlEngine`. Any number of them, in any number of processes, may share a catalog."""

    def __init__(self, fs: FileSystem, catalog_path: Path, *, python: str, progress: Progress = silent) -> None:
        self._state: State | None = State(fs, catalog_path, python)
        self._progress = progress
        self._turn = threading.Lock()
        self._pid = os.getpid()
        atexit.register(self.close)

    def execute(self, statement: str) -> QueryResult | None:
        with self._turn:
            if (state := self._state) is None:
                raise UsageError("The session is closed.")
            try:
                with self._progress("query") as state.advance:
                    return _run(state, statement)
            except MemoryError:
                state.scanner.forget_all()
                raise LimitError(
                    "The query ran out of memory. Make it smaller, or run it on the `cluster` profile."
                ) from None
            finally:
                state.end_statement()

    def close(self) -> None:
        if os.getpid() != self._pid:  # A forked child is leaving, not the session.
            return
        atexit.unregister(self.close)
        with self._turn:
            if self._state:
                self._state.close()
            self._state = None


def _run(state: State, statement: str) -> QueryResult | None:
    try:
        return _dispatch(state, Cursor(statement, state.database))
    except ChangedMeanwhile:
        state.may_prune = False
        return _dispatch(state, Cursor(statement, state.database))


def _dispatch(state: State, cursor: Cursor) -> QueryResult | None:
    if cursor.sees("INSERT") or (cursor.sees("WITH", "FROM") and _has_insert(cursor)):
        insert.insert(state, cursor)
        return None
    if cursor.text.lstrip()[:6].upper().startswith(("SELECT", "WITH", "FROM", "VALUES", "(", "MAP", "REDUCE")):
        return _query(state, cursor.text)
    if phrase := cursor.sees(*ON_THE_CLUSTER_ONLY):
        raise unsupported(phrase + (" (`wb.fs` has the same verbs)" if phrase == "DFS" else ""))
    if cursor.sees("UPDATE", "MERGE"):
        raise QueryError(create.NO_TRANSACTIONS)
    phrase = cursor.take(*HANDLERS) or cursor.fail("no statement of Hive 4 starts like this")
    return HANDLERS[phrase](state, cursor)


def _has_insert(cursor: Cursor) -> bool:
    return "insert" in cursor.text.lower() and insert.reaches_insert(cursor)


def _query(state: State, text: str) -> QueryResult:
    query = Scope(state, state.database).compile(text, shown=True)
    schema = pa.schema([(name, kind.to_arrow()) for name, kind in query.columns])
    batches = state.duck.batches(query.sql)
    return collect(query.columns, (batch.rename_columns(schema.names).cast(schema) for batch in batches))
