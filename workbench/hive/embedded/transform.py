"""`TRANSFORM`: rows go to a script as text, and what it prints is read as a table."""

from __future__ import annotations

from dataclasses import replace

from workbench.errors import JobError, QueryError
from workbench.hive.embedded.compiling import project
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.formats.cells import write_json
from workbench.hive.embedded.model import Field, Storage, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.context import CompiledQuery, Transform
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.clauses import read_row_format
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.writing import stage
from workbench.hive.types import BINARY, STRING, VOID, Column
from workbench.streaming.embedded.transform import run_script

_TABS = replace(registry.TEXT, parameters={"field.delim": "\t"})


def run_transform(state: State, script: Transform) -> CompiledQuery:
    rows = script.rows if script.input_format else _as_scripts_get_them(script.rows)
    columns = [Column(f"_col{at}", column.type) for at, column in enumerate(rows.columns)]
    writer = registry.format_of(_storage(script.input_format), {}, columns)
    path = state.workspace.draft_folder()
    # Hive starts a script when it has the first row for it, so with no rows it prints nothing.
    for source in stage(state, rows, writer, may_compress=False).get((), []):
        shipped = [item for kind in state.resources.values() for item in kind.values() if item]
        try:
            run_script(
                script.command,
                shipped,
                state.workspace.on_disk(source.path),
                state.workspace.on_disk(path) / "printed",
                fs=state.fs,
                python=state.python,
            )
        except JobError as error:
            raise QueryError(str(error), detail=error.detail) from None

    fields = tuple(Field(*column) for column in script.columns)
    printed = Table(
        database="#",
        name=path,
        kind="MANAGED_TABLE",
        storage=replace(_storage(script.output_format), fields=fields),
        properties={"serialization.last.column.takes.rest": str(script.last_takes_rest and not script.output_format)},
    )
    return state.scanner.rows_once(printed, [path])


def _storage(row_format: str) -> Storage:
    if not row_format:
        return _TABS
    cursor = Cursor(row_format, "")
    serde, parameters = read_row_format(cursor)
    cursor.end()
    return replace(registry.TEXT, serde=serde or registry.TEXT.serde, parameters=parameters)


def _as_scripts_get_them(rows: CompiledQuery) -> CompiledQuery:
    """Without a `ROW FORMAT`, nested values go as JSON and binary ones as they are."""
    values, columns = [], []
    for at, column in enumerate(rows.columns):
        value = f"c{at}"
        if column.type.is_nested:
            value = f"CASE WHEN {value} IS NOT NULL THEN {write_json(value, column.type, quote_keys=False)} END"
        elif column.type in (BINARY, VOID):
            value = convert(value, column.type, STRING)
        values.append(value)
        columns.append(column if value == f"c{at}" else Column(column.name, STRING))
    return project(rows, values, columns)
