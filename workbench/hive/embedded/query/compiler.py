"""HiveQL queries to DuckDB SQL that gives Hive's answer, with Hive's column names and types.

No text of the query reaches DuckDB except as a quoted string or field name: tables come from the catalog, columns
get names of ours, and functions come from `functions.catalog`. So a query cannot name a file or a DuckDB function.
"""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from workbench.errors import LimitError
from workbench.hive.embedded.query.casts import assign, cast, padded
from workbench.hive.embedded.query.context import CompiledQuery, Context
from workbench.hive.embedded.query.problems import positions_in, unsupported
from workbench.hive.embedded.query.scope import Rows, Scope
from workbench.hive.embedded.query.statement import Statement
from workbench.hive.embedded.query.syntax.queries import parse
from workbench.hive.embedded.query.values import Value
from workbench.hive.types import STRING, VOID, Column, HiveType
from workbench.limits import SQL_NESTING

_FRAMES = SQL_NESTING * 60
_compiling = threading.Lock()
_limits_found: list[int] = []


def compile_query(text: str, context: Context, into: Sequence[HiveType] | None = None) -> CompiledQuery:
    """With as many types in `into` as the query has columns, converts each as `INSERT` does."""
    statement = Statement(context)
    with _room_to_recurse(), positions_in(text):
        rows = statement.query(parse(text), into=into or ())
    names = [field.name for field in rows.scope.fields]
    if not into and len(set(names)) < len(names) and statement.flag("hive.resultset.use.unique.column.names"):
        raise unsupported("a repeated column name with hive.resultset.use.unique.column.names=true")
    if into and len(into) == len(rows.scope.fields):
        fields = zip(rows.scope.fields, into, strict=True)
        rows = Rows(rows.sql, Scope(replace(field, value=assign(field.value, target)) for field, target in fields))
    return statement.finish(rows)


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    """The recursion limit belongs to the whole process, so the last thread to leave puts back what the first found."""
    with _compiling:
        _limits_found.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits_found[0], _FRAMES))
    try:
        yield
    except RecursionError:
        raise LimitError("The query is nested too deeply. Split it up with WITH or a temporary table.") from None
    finally:
        with _compiling:
            sys.setrecursionlimit(_limits_found.pop())


def for_display(query: CompiledQuery) -> CompiledQuery:
    """As HiveServer2 sends a result: repeated names are numbered, a CHAR is padded, and an interval is text."""
    columns: dict[str, HiveType] = {}
    for name, column_type in query.columns:
        unique, number = name, 0
        while unique in columns:
            number += 1
            unique = f"{name}_{number}"
        columns[unique] = column_type
    values = [Value(f"c{index}", column.type) for index, column in enumerate(query.columns)]
    shown, sql = ", ".join(map(_displayed, values)), query.sql
    if shown != (names := ", ".join(map(str, values))):
        sql = f"SELECT {shown} FROM ({sql}) shown({names})"
    return CompiledQuery(sql, [Column(*column) for column in columns.items()])


def _displayed(value: Value) -> str:
    if value.type.kind.startswith("INTERVAL"):
        return cast(value, STRING).sql
    return "NULL" if value.type == VOID else padded(value)
