"""One query with all that it names: common table expressions, set operations and `VALUES`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count

import duckdb

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import assign, cast
from workbench.hive.embedded.query.coercion import common_type, union_type
from workbench.hive.embedded.query.context import CompiledQuery, Context, Need
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.ordering import Ordering
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.runtime import explain, register_functions
from workbench.hive.embedded.query.scope import Field, Rows, Scope
from workbench.hive.embedded.query.selects import Selection
from workbench.hive.embedded.query.sources import renamed
from workbench.hive.embedded.query.syntax.nodes import NamedQuery, Query, Select, SetOperation, Values
from workbench.hive.embedded.query.values import Value
from workbench.hive.types import Column, HiveType


@dataclass(eq=False)
class _CommonTable:
    node: NamedQuery
    neighbours: dict[str, _CommonTable]
    is_begun: bool = False
    rows: CompiledQuery | None = None


class Statement:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._numbers = count()
        self._common_tables: dict[str, _CommonTable] = {}
        self._definitions: list[str] = []

    def new_name(self) -> str:
        return f"n{next(self._numbers)}"

    def flag(self, setting: str, default: bool = False) -> bool:
        return (self.context.setting(setting) or str(default)).lower() == "true"

    def evaluate(self, value: Value) -> Value:
        """The value with its literal, if it is a constant."""
        if value.literal is not None or not value.is_constant:
            return value
        register_functions(self.context.connection, value.sql)
        try:
            return replace(value, literal=self.context.connection.execute(f"SELECT {value}").fetchall()[0][0])
        except duckdb.Error as error:
            raise explain(error) from None

    def finish(self, rows: Rows) -> CompiledQuery:
        query = self._selected(rows)
        sql = f"WITH {', '.join(self._definitions)} {query.sql}" if self._definitions else query.sql
        register_functions(self.context.connection, sql)
        return replace(query, sql=sql)

    def _selected(self, rows: Rows) -> CompiledQuery:
        fields = rows.scope.fields
        columns = ", ".join(f"{field.value} AS c{index}" for index, field in enumerate(fields))
        return CompiledQuery(
            rows.select or f"SELECT {columns} FROM {rows.sql}", [Column(f.name, f.value.type) for f in fields]
        )

    def adopt(self, query: CompiledQuery) -> Rows:
        fields = [Field("", name, Value(self.new_name(), column_type)) for name, column_type in query.columns]
        sql = f"({query.sql}) {self.new_name()}({', '.join(field.value.sql for field in fields)})"
        return Rows(sql, Scope(fields), query.sql if query.sql.startswith("SELECT") else "")

    def query(self, query: Query, outer: Translator | None = None, into: Sequence[HiveType] = ()) -> Rows:
        body = query.body
        with self._seeing(self._with(query.common_tables)):
            if isinstance(body, Query):
                rows = self.query(body, outer)
            else:
                with located(body.start):
                    if isinstance(body, Select):
                        return Selection(self, body, query, outer).rows()
                    rows = self._values(body, into) if isinstance(body, Values) else self._set_operation(body)
            return Ordering(self, query, rows.scope).apply(rows)

    def table(self, database: str, name: str, need: Need) -> Rows:
        if not database and name in self._common_tables:
            return self.adopt(self._common_table(self._common_tables[name]))
        if not (found := self.context.table(database or self.context.database, name, need)):
            raise QueryError(f"Table not found '{name}'")
        return self.adopt(found)

    def _common_table(self, table: _CommonTable) -> CompiledQuery:
        """Compiled when first named, as in Hive, and only once: into DuckDB's own `WITH`."""
        if not table.rows:
            node, name = table.node, f"common_{self.new_name()}"
            if table.is_begun:
                raise QueryError(f"Recursive cte {node.alias} detected: within it, its name means itself.")
            table.is_begun = True
            with self._seeing(table.neighbours):
                rows = renamed(self.query(node.query), node.alias, node.names)
            query = self._selected(rows)
            self._definitions.append(f"{name} AS ({query.sql})")
            table.rows = replace(query, sql=f"SELECT * FROM {name}")
        return table.rows

    def _with(self, nodes: Sequence[NamedQuery]) -> dict[str, _CommonTable]:
        tables = dict(self._common_tables) if nodes else self._common_tables
        for node in nodes:
            if tables.get(node.alias) is not self._common_tables.get(node.alias):
                raise QueryError(f"Ambiguous table alias '{node.alias}': WITH defines it twice.")
            tables[node.alias] = _CommonTable(node, tables)
        return tables

    @contextmanager
    def _seeing(self, common_tables: dict[str, _CommonTable]) -> Iterator[None]:
        before, self._common_tables = self._common_tables, common_tables
        try:
            yield
        finally:
            self._common_tables = before

    def _values(self, node: Values, into: Sequence[HiveType]) -> Rows:
        translator = Translator(self, Scope([]), allows_subqueries=False)
        rows = [[translator.value(cell.expression) for cell in row] for row in node.rows]
        if len({len(row) for row in rows}) > 1:
            raise QueryError("The rows of VALUES differ in length.")
        if len(into) == len(rows[0]):
            types, convert = into, assign
        else:
            types, convert = [common_type(cell.type for cell in column) for column in zip(*rows, strict=True)], cast
        listed = ", ".join(f"({', '.join(value.sql for value in map(convert, row, types))})" for row in rows)
        names = [cell.alias or f"col{index + 1}" for index, cell in enumerate(node.rows[0])]
        return self.adopt(CompiledQuery(f"VALUES {listed}", list(map(Column, names, types))))

    def _set_operation(self, node: SetOperation) -> Rows:
        sides = [self.query(side) for side in node.sides]
        if len({len(side.scope.fields) for side in sides}) > 1:
            raise QueryError(f"Schema of both sides of {node.operation} should match: one has more columns.")
        columns = zip(*(side.scope.fields for side in sides), strict=True)
        shared = [Column(fields[0].name, reduce(union_type, (f.value.type for f in fields))) for fields in columns]
        selects = []
        for side in sides:
            values = (cast(field.value, column.type) for field, column in zip(side.scope.fields, shared, strict=True))
            selects.append(f"SELECT {', '.join(map(str, values))} FROM {side.sql}")
        return self.adopt(CompiledQuery(f" {node.operation} ".join(selects), shared))
