"""The names that an expression can see, and the rows that they belong to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from workbench.errors import QueryError
from workbench.hive.embedded.query.values import Value


@dataclass(frozen=True, slots=True)
class Field:
    table: str
    name: str
    value: Value
    is_hidden: bool = False
    """One side's copy of a `USING` column, which `*` leaves out."""


class Scope:
    def __init__(self, fields: Iterable[Field]) -> None:
        self.fields = list(fields)
        self.tables = {field.table for field in self.fields} - {""}
        self._tables_by_column = {field.value.sql: field.table for field in self.fields}
        self._by_name: dict[str, list[Field]] = {}
        for field in self.fields:
            self._by_name.setdefault(field.name, []).append(field)

    def find(self, table: str, name: str) -> Value | None:
        fields = self._by_name.get(name, [])
        found = {field.value for field in fields if table in ("", field.table)}
        if len(found) > 1:
            raise QueryError(f"Ambiguous column reference {name}: put the name of its table before it.")
        return found.pop() if found else None

    def table_of(self, column: Value) -> str:
        return self._tables_by_column[column.sql]

    def star(self, table: str) -> list[Field]:
        if table and table not in self.tables:
            raise QueryError(f"Invalid table alias '{table}'")
        starred: dict[tuple[str, str], Field] = {}
        for index, field in enumerate(self.fields):
            if table in ("", field.table) and not field.is_hidden:
                name = f"_col{index}" if (field.table, field.name) in starred else field.name
                starred[field.table, name] = replace(field, name=name)
        return list(starred.values())


@dataclass(frozen=True)
class Rows:
    """Something to put after `FROM`. Its DuckDB column names are unique in the whole query, so they need no prefix."""

    sql: str
    scope: Scope
    select: str = ""
    """A `SELECT` of just the scope's fields, if one is at hand. DuckDB plans each layer column by column."""

    def with_columns(self, columns: Iterable[str], where: str = "") -> str:
        """A subquery of these rows with more columns, and perhaps fewer rows."""
        added = "".join(f", {column}" for column in columns)
        return f"(SELECT *{added} FROM {self.sql}{where and f' WHERE {where}'})" if added or where else self.sql
