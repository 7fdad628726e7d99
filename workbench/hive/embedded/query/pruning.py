"""What a `SELECT` lets the engine leave unread: partitions that its `WHERE` rules out, and rows past its `LIMIT`."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.hive.embedded.query.context import CompiledQuery, Need
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.functions.catalog import calls
from workbench.hive.embedded.query.functions.logic import condition
from workbench.hive.embedded.query.scope import Field, Scope
from workbench.hive.embedded.query.syntax.nodes import (
    Expression,
    Name,
    Over,
    Query,
    Select,
    Table,
    conjuncts,
    walk,
)

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


def enough_rows(select: Select, query: Query) -> int | None:
    """How many of its table's rows will do, if each gives one row of the answer."""
    if query.limit is None or not isinstance(select.source, Table) or select.source.sample:
        return None
    if any([select.distinct, select.script, select.where, select.group, select.having, select.qualify, query.sorts]):
        return None
    for node in walk(select.shown):
        if isinstance(node, Over) or calls("aggregate", node) or calls("generator", node):
            return None
    return query.limit + query.offset


def need_of(statement: Statement, table: Table, where: Expression | None, rows: int | None) -> Need:
    """`where` is a test that each of the table's rows must pass to matter."""
    return Need(rows, partial(_passing, statement, table.alias, where) if where and not table.sample else None)


def _passing(statement: Statement, alias: str, where: Expression, partitions: CompiledQuery) -> str | None:
    rows = statement.adopt(partitions)
    number, *keys = rows.scope.fields
    translator = Translator(
        statement, Scope(Field(alias, key.name, key.value) for key in keys), allows_subqueries=False
    )
    tests = []
    for term in conjuncts(where):
        with suppress(WorkbenchError):  # It names other columns, or has a mistake that the query itself will report.
            test = condition(translator.value(term))
            is_repeatable = "random()" not in test and "get_current_timestamp()" not in test
            if is_repeatable and any(isinstance(node, Name) for node in walk([term])):
                tests.append(f"({test})")
    return f"SELECT {number.value} FROM {rows.sql} WHERE {' AND '.join(tests)}" if tests else None
