"""`SET`, `RESET`, `ADD`, `DELETE` and `LIST`, whose arguments are plain words and not SQL, and `ANALYZE`."""

from __future__ import annotations

import posixpath

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.answers import text_column
from workbench.hive.embedded.statements.create import NO_TRANSACTIONS
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import read_spec, static_values
from workbench.hive.engine import QueryResult
from workbench.streaming.job import Shipped


def set_value(state: State, cursor: Cursor) -> QueryResult | None:
    name, is_assignment, value = (part.strip() for part in cursor.rest().partition("="))
    if is_assignment:
        state.settings.set(name, value)
        return None
    if not name or name.startswith("-") or " " in name:
        raise unsupported(f"SET {name}".strip() + ", which tells of the installation")
    return text_column("set", [state.settings.show(name)])


def reset(state: State, cursor: Cursor) -> None:
    given = state.settings.given
    for name in cursor.rest().split() or [name for name in given if not name.startswith("hivevar:")]:
        given.pop(name, None)


def add(state: State, cursor: Cursor) -> None:
    kind, uri = _read_kind(cursor), cursor.rest().strip()
    if kind == "JAR":  # Scripts add jars out of habit. Any use of their classes is refused.
        state.resources[kind][uri] = None
        return
    path = state.path(uri)
    if not state.fs.exists(path):
        raise QueryError(f"{uri} does not exist.")
    # Like Hive, take a copy now: later edits do not reach the session.
    name = posixpath.basename(path)
    copy = state.fs.cp(path, f"{state.workspace.lasting()}/{name}")
    state.resources[kind][uri] = Shipped(str(state.fs.local_path(copy)), name, archive=kind == "ARCHIVE")


def delete(state: State, cursor: Cursor) -> None:
    if cursor.sees("FROM"):
        raise QueryError(NO_TRANSACTIONS)
    resources = state.resources[_read_kind(cursor)]
    for uri in cursor.rest().split() or list(resources):
        resources.pop(uri, None)


def list_resources(state: State, cursor: Cursor) -> QueryResult:
    return text_column("resource", state.resources[_read_kind(cursor)])


def _read_kind(cursor: Cursor) -> str:
    return cursor.expect("FILE", "FILES", "ARCHIVE", "ARCHIVES", "JAR", "JARS").removesuffix("S")


def analyze(state: State, cursor: Cursor) -> None:
    """Checked and then ignored, since statistics change no answer."""
    name, spec = cursor.table_name(), read_spec(cursor)
    cursor.expect("COMPUTE STATISTICS")
    columns = []
    if cursor.take("NOSCAN", "FOR COLUMNS") == "FOR COLUMNS" and cursor.peek().kind != "end":
        columns = cursor.separated(lambda: cursor.identifier("a column name"))
    cursor.end()
    table = state.require_table(name)
    if table.is_view:
        raise QueryError("ANALYZE is not supported for views.")
    static_values(state, table, spec)
    if unknown := set(columns) - {field.name for field in table.storage.fields}:
        raise QueryError(f"Invalid column reference {min(unknown)}.")
