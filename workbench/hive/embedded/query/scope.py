"""The names that an expression can see, and the rows that they belong to."""

from collections.abc import Iterable
from dataclasses import dataclass

from workbench.errors import QueryError
from workbench.hive.embedded.query.values import Value


@dataclass(frozen=True, slots=True)
class Field:
    table: str
    name: str
    value: Value
    is_hidden: bool = False
    """A side's own copy of a `USING` column: only `table.name` reaches it."""


class Scope:
    def __init__(self, fields: Iterable[Field]) -> None:
        self.fields = list(fields)
        self.tables = {field.table for field in self.fields} - {""}
        self._by_name: dict[str, list[Field]] = {}
        for field in self.fields:
            self._by_name.setdefault(field.name, []).append(field)

    def find(self, table: str, name: str) -> Value | None:
        fields = self._by_name.get(name, [])
        found = {field.value for field in fields if (field.table == table if table else not field.is_hidden)}
        if len(found) > 1:
            raise QueryError(f"Ambiguous column reference {name}: more than one column has that name.")
        return found.pop() if found else None

    def star(self, table: str) -> list[Field]:
        if table and table not in self.tables:
            raise QueryError(f"Invalid table alias '{table}'")
        return [field for field in self.fields if (field.table == table if table else not field.is_hidden)]


@dataclass(frozen=True)
class Rows:
    """Something to put after `FROM`. Its DuckDB column names are unique in the whole query, so they need no prefix."""

    sql: str
    scope: Scope

    def with_columns(self, columns: Iterable[str], where: str = "") -> str:
        """A subquery of these rows with more columns, and perhaps fewer rows."""
        added = "".join(f", {column}" for column in columns)
        return f"(SELECT *{added} FROM {self.sql}{where and f' WHERE {where}'})" if added or where else self.sql
