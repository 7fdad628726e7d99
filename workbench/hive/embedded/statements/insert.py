"""`INSERT` into tables and directories, one at a time or several from one source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.errors import QueryError
from workbench.hive.embedded.change import Staged
from workbench.hive.embedded.compiling import Scope, lossy_refusal, project
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.formats.registry import columns_of
from workbench.hive.embedded.model import Field, Storage, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import reject_at_run_time
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.clauses import read_storage
from workbench.hive.embedded.statements.cursor import Cursor, blank
from workbench.hive.embedded.statements.partition_specs import Spec, read_spec, static_values
from workbench.hive.embedded.writing import stage
from workbench.hive.statements import Edit, apply
from workbench.hive.types import STRING, VOID, Column

_QUERY_STARTS = ("SELECT", "VALUES", "FROM", "MAP", "REDUCE", "(")
_SHARED_SOURCE = "`#`"


@dataclass(frozen=True)
class TableTarget:
    table: Table
    static: Sequence[str]
    """The values of the leading partition columns. The query gives the others."""
    columns: Sequence[str] = ()
    """The columns that the query gives, if the statement lists them."""
    overwrite: bool = False
    only_if_new: bool = False

    def __str__(self) -> str:
        return f"{self.table} {self.table.partition_name(self.static)}".strip()


@dataclass(frozen=True)
class DirectoryTarget:
    path: str
    storage: Storage

    def __str__(self) -> str:
        return self.path


def reaches_insert(cursor: Cursor) -> bool:
    """Move to the next `INSERT` outside parentheses, or else to the end."""
    while not cursor.sees("INSERT") and cursor.peek().kind != "end":
        cursor.skip_group()
    return bool(cursor.sees("INSERT"))


def insert(state: State, cursor: Cursor) -> None:
    """The cursor is at the first `INSERT`, after any `WITH` and `FROM`."""
    text, scope = cursor.text, Scope(state, state.database)
    source = text[: cursor.peek().start]
    branches: list[tuple[TableTarget | DirectoryTarget, str]] = []
    while cursor.take("INSERT"):
        target = _read_target(state, cursor)
        if not cursor.sees(*_QUERY_STARTS):
            cursor.fail("expected SELECT or VALUES" + ("; WITH goes before INSERT" if cursor.sees("WITH") else ""))
        if any(str(target) == str(other) for other, _ in branches):
            raise QueryError(f"The same output cannot be present multiple times: {target}")
        start = cursor.peek().start
        if source:
            reaches_insert(cursor)
        end = cursor.peek().start if source else len(text)
        branches.append((target, blank(text[len(source) : start]) + text[start:end]))
    if len(branches) > 1:
        source = _run_once(scope, source)

    outputs: list[tuple[TableTarget | DirectoryTarget, Staged]] = []
    for target, query in branches:
        if isinstance(target, DirectoryTarget):
            outputs.append((target, _stage_directory(scope, target, source + query)))
        else:
            outputs.append((target, stage_rows(scope, target, source + query)))
    with state.changing():
        for target, staged in outputs:
            if isinstance(target, DirectoryTarget):
                _replace_directory(state, target.path, staged)
            elif not (target.only_if_new and _has_partition(state, target)):
                state.change.publish(target.table, staged, overwrite=target.overwrite)


def table_target(state: State, table: Table, spec: Spec) -> TableTarget:
    if table.is_view:
        raise QueryError(f"A view cannot be used as target table for LOAD or INSERT: {table}")
    values = static_values(state, table, spec)
    keys = [key.name for key in table.partition_keys]
    if spec and sorted(term.column for term in spec) != sorted(keys):
        raise QueryError(
            f"Partition not found: the spec must name each partition column of {table}: {', '.join(keys)}."
        )
    if set(keys[: len(values)]) != set(values):
        raise QueryError("Dynamic partition cannot be the parent of a static partition.")
    if len(values) < len(keys) and not state.settings.is_on("hive.exec.dynamic.partition"):
        raise QueryError("Dynamic partition is disabled. SET hive.exec.dynamic.partition=true, or give each value.")
    if keys and not values and state.settings.text("hive.exec.dynamic.partition.mode") == "strict":
        raise QueryError(
            "Dynamic partition strict mode requires at least one static partition column. "
            "To turn this off set hive.exec.dynamic.partition.mode=nonstrict"
        )
    return TableTarget(table, [values[key] for key in keys[: len(values)]])


def stage_rows(scope: Scope, target: TableTarget, text: str) -> Staged:
    table = target.table
    writer = registry.format_of(table.storage, table.properties, columns_of(table)[: len(table.storage.fields)])
    dynamic = table.partition_keys[len(target.static) :]
    fields = [*table.storage.fields, *dynamic]
    columns = {column.name: column for column in columns_of(table)}
    given = list(target.columns) or [field.name for field in fields]
    if len(set(given)) < len(given):
        raise QueryError("Duplicate column name in the list of columns to insert.")
    if unknown := set(given) - {field.name for field in fields}:
        raise QueryError(f"'{min(unknown)}' in insert schema specification is not found among the columns of {table}.")
    defaults = {field.name: field.default for field in fields}
    text = _with_defaults(text, [defaults[name] for name in given])
    rows = scope.compile(text, [columns[name].type for name in given])
    if len(rows.columns) != len(given):
        raise QueryError(
            f"Cannot insert into {table} because column number/types are different: it takes {len(given)} columns "
            f"({', '.join(given)}), but the query has {len(rows.columns)}."
        )
    if target.overwrite and table in scope.lossy:
        raise lossy_refusal("rewriting", table)
    places = {name: f"c{at}" for at, name in enumerate(given)}
    values = [_checked(places.get(f.name) or _default(scope, f, columns[f.name]), f) for f in fields]
    rows = project(rows, values, [columns[field.name] for field in fields])
    staged = stage(scope.state, rows, writer, [key.type for key in dynamic])
    return {(*target.static, *values): files for values, files in (staged if dynamic else {(): []} | staged).items()}


def _read_target(state: State, cursor: Cursor) -> TableTarget | DirectoryTarget:
    if cursor.sees("OVERWRITE LOCAL"):
        raise unsupported("LOCAL below `wb.sql`")
    verb = cursor.expect("INTO TABLE", "INTO", "OVERWRITE TABLE", "OVERWRITE DIRECTORY")
    if verb == "OVERWRITE DIRECTORY":
        return DirectoryTarget(state.path(cursor.string()), read_storage(cursor, registry.TEXT))
    target = table_target(state, state.require_table(cursor.table_name()), read_spec(cursor))
    if verb == "OVERWRITE TABLE":
        only_if_new = bool(cursor.take("IF NOT EXISTS"))
        if only_if_new and (not target.static or len(target.static) < len(target.table.partition_keys)):
            raise QueryError("IF NOT EXISTS needs a value for each partition column.")
        return replace(target, overwrite=True, only_if_new=only_if_new)
    if cursor.sees("(") and cursor.peek(1).keyword not in (*_QUERY_STARTS, "WITH"):
        return replace(target, columns=cursor.column_names())
    return target


def _run_once(scope: Scope, source: str) -> str:
    """Store the subquery of `FROM (...) name`, so that each `INSERT` sees the same rows, and name it there."""
    cursor = Cursor(source, scope.database)
    while not cursor.take("FROM"):
        if cursor.peek().kind == "end":
            raise QueryError("Several INSERTs in one statement need FROM before the first. Is a semicolon missing?")
        cursor.skip_group()
    before, start = source[: cursor.peek(-1).start], cursor.peek().start
    if cursor.sees("( SELECT", "( FROM"):
        cursor.skip_group()
        subquery = cursor.since(start)
        rows = scope.compile(before + blank(source[len(before) : start + 1]) + subquery[1:-1])
        stored = scope.state.duck.new_name()
        scope.state.duck.run(
            f"CREATE TABLE {stored} AS {project(rows, [f'c{at}' for at in range(len(rows.columns))], []).sql}"
        )
        scope.known[f"{scope.database}.#"] = CompiledQuery(f"SELECT * FROM {stored}", rows.columns)
        source = (
            source[:start] + _SHARED_SOURCE + blank(subquery[len(_SHARED_SOURCE) :]) + source[start + len(subquery) :]
        )
    if re.search(r"\b(rand|uuid)\s*\(", source, re.IGNORECASE):
        raise unsupported("several INSERTs from random rows, unless these are one subquery: FROM (SELECT ...) name")
    return source


def _with_defaults(text: str, defaults: Sequence[str]) -> str:
    """Put each column's default where a row of `VALUES` says `DEFAULT`."""
    cursor, edits = Cursor(text, ""), []
    if "default" in text.lower() and cursor.take("VALUES"):
        while cursor.take("(", ", ("):
            for default in defaults:
                if cursor.sees("DEFAULT ,", "DEFAULT )"):
                    edits.append(Edit(cursor.peek().start, cursor.peek().end, default))
                cursor.constant()
                cursor.take(",", ")")
    return apply(text, edits)


def _default(scope: Scope, field: Field, column: Column) -> str:
    if field.default == "NULL":
        return convert("NULL", VOID, column.type)
    return f"({scope.compile(f'SELECT {field.default}', [column.type]).sql})"


def _checked(value: str, field: Field) -> str:
    if not field.not_null:
        return value
    failure = reject_at_run_time(f"The NOT NULL constraint of the column {field.name} is violated.")
    return f"CASE WHEN {value} IS NULL THEN {failure} ELSE {value} END"


def _has_partition(state: State, target: TableTarget) -> bool:
    return any(partition.values == tuple(target.static) for partition in state.catalog.partitions(target.table))


def _stage_directory(scope: Scope, target: DirectoryTarget, text: str) -> Staged:
    rows = scope.compile(text)
    columns = [Column(f"_col{at}", STRING if kind == VOID else kind) for at, (_, kind) in enumerate(rows.columns)]
    writer = registry.format_of(target.storage, {}, columns)
    values = [convert(f"c{at}", kind, columns[at].type) for at, (_, kind) in enumerate(rows.columns)]
    staged = stage(scope.state, project(rows, values, columns), writer)
    if not staged and scope.state.fs.is_dir(target.path) and scope.state.fs.data_files(target.path):
        raise unsupported(f"overwriting {target.path} with no rows, after which Hive leaves the old files there")
    return staged


def _replace_directory(state: State, path: str, staged: Staged) -> None:
    """Through the file system's own swap, which also a job or `wb.fs` can finish: they never ask the catalog."""
    state.change.check_removable(path)
    state.change.check_directory(path)
    with state.fs.replacing(path) as draft:
        state.fs.mkdir(draft)
        for file in staged.get((), []):
            state.fs.mv(file.path, f"{draft}/{file.name}")
