"""`LOAD DATA`, which moves files into a table without reading them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.change import NewFile, Staged
from workbench.hive.embedded.compiling import Scope
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.model import Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.insert import stage_rows, table_target
from workbench.hive.embedded.statements.partition_specs import Spec, full_values, read_spec
from workbench.storage.paths import is_hidden
from workbench.storage.store import FileStatus


def load_data(state: State, cursor: Cursor) -> None:
    if cursor.sees("LOCAL"):
        raise unsupported("LOCAL below `wb.sql`")
    cursor.expect("INPATH")
    position, pattern = cursor.position(), state.path(cursor.string())
    overwrite = bool(cursor.take("OVERWRITE"))
    cursor.expect("INTO TABLE")
    name, spec = cursor.table_name(), read_spec(cursor)
    if cursor.sees("INPUTFORMAT"):
        raise unsupported("LOAD DATA with an INPUTFORMAT")
    cursor.end()
    table = state.require_table(name)
    if table.is_view:
        raise QueryError(f"A view cannot be used as target table for LOAD or INSERT: {table}")

    sources = _sources(state, pattern, position)
    lacks_values = len(spec) < len(table.partition_keys)
    if lacks_values or table.buckets or any(source.is_dir for source in sources):
        staged = _rewritten(state, table, spec, sources)
        with state.changing():
            state.change.publish(table, staged, overwrite=overwrite)
        return
    values = full_values(state, table, spec)
    with state.changing():
        sources = _sources(state, pattern, position)  # Another session may have taken them.
        _check_format(state, table, sources)
        state.change.publish(
            table, {values: [NewFile(source.path, source.name) for source in sources]}, overwrite=overwrite
        )


def _sources(state: State, pattern: str, position: str) -> list[FileStatus]:
    found = state.fs.matches(pattern)
    if len(found) == 1 and found[0].is_dir:
        found = state.fs.entries(found[0])
    if sources := [source for source in found if not is_hidden(source.path)]:
        return sources
    raise QueryError(
        f"{position}No files matching path {pattern}. LOAD DATA moves its files, so they are gone after the first "
        "time; for a file on this machine, write LOAD DATA LOCAL INPATH."
    )


def _check_format(state: State, table: Table, files: Sequence[FileStatus]) -> None:
    """Hive looks only for ORC files where there should be others, and for the reverse."""
    for file in files:
        with state.fs.store.open(file.path, max(0, file.size - 4)) as tail:
            is_orc = tail.read(3) == b"ORC" and tail.read() >= b"\x0f"  # Then comes the length of its postscript.
        with state.fs.store.open(file.path) as head:
            is_orc &= head.read(3) == b"ORC"
        if file.size and is_orc != (table.storage.serde == registry.ORC.serde):
            raise QueryError(
                f"Wrong file format: {file.path} is not in the format of {table}. "
                "Load text into a text table, and INSERT from that."
            )


def _rewritten(state: State, table: Table, spec: Spec, sources: Sequence[FileStatus]) -> Staged:
    """Where files cannot simply be moved, Hive inserts their rows, with partition columns last, and leaves them."""
    target = table_target(state, table, spec)
    fields = (*table.storage.fields, *table.partition_keys[len(target.static) :])
    incoming = replace(table, name="#", storage=replace(table.storage, fields=fields), partition_keys=(), properties={})
    scope = Scope(state, table.database)
    scope.known[str(incoming)] = state.scanner.rows_once(incoming, [source.path for source in sources])
    return stage_rows(scope, target, "SELECT * FROM `#`")
