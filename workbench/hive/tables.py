"""Creating, replacing and listing tables, through plain HiveQL that both engines take."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workbench.errors import QueryError, UsageError, WorkbenchError
from workbench.hive.definition import PURGE, Definition, Description, property_list
from workbench.hive.engine import SqlEngine
from workbench.hive.table import TableName
from workbench.storage.locks import Locks

_SUCCESSOR_SUFFIX = "__wb_successor"
NOT_FOUND = re.compile(r"Table not found '?([\w.]+)")


class Tables:
    """HiveQL cannot swap two tables in one step. So a replacement is first made whole under another name, and
    whoever then misses the table completes the rename.
    """

    def __init__(self, engine: SqlEngine, locks: Locks) -> None:
        self._engine = engine
        self._locks = locks

    def rows(self, statement: str) -> list[tuple[str | None, ...]]:
        result = self._engine.execute(statement)
        return [] if result is None else result.tuples()

    def listing(self) -> list[tuple[str, str, str]]:
        """Each table's database, name and kind."""
        found = []
        for database in self._names("SHOW DATABASES"):
            tables = self._names(f"SHOW TABLES IN `{database}`")
            views = self._names(f"SHOW VIEWS IN `{database}`") if tables else []
            names = {table.removesuffix(_SUCCESSOR_SUFFIX) for table in tables}
            found += [(database, name, "view" if name in views else "table") for name in names]
        return sorted(found)

    def describe(self, name: TableName) -> Description | None:
        try:
            return Description.parse(self.rows(f"DESCRIBE FORMATTED {name.sql}"))
        except QueryError as error:
            if NOT_FOUND.search(str(error)):
                return None
            raise

    @contextmanager
    def holding(self, name: TableName) -> Iterator[Description | None]:
        """Give what is there now, and keep this home's other sessions from replacing it meanwhile."""
        with self._locks.exclusive(f"table {name}"):
            yield self.describe(name) or self._complete_replacement(name)

    def create(self, name: TableName, definition: Definition, *, temporary: bool = False) -> None:
        self._engine.execute(definition.create_statement(name, temporary=temporary))

    def replace(self, name: TableName, old: Description, new: Definition, *, keep_files: bool) -> None:
        successor = _successor(name)
        self._engine.execute(f"DROP TABLE IF EXISTS {successor.sql}")
        self.create(successor, new)
        try:
            # A temporary table may hide a lasting one.
            remaining: Description | None = old
            while remaining:
                self._drop(name, remaining, keep_files)
                remaining = self.describe(name)
            self._rename(successor, name)
        except BaseException:
            with suppress(WorkbenchError):
                if self.describe(name):
                    self._engine.execute(f"DROP TABLE IF EXISTS {successor.sql}")
                else:
                    self._rename(successor, name)
            raise

    def replace_with_temporary(self, name: TableName, old: Description, new: Definition) -> None:
        """A lasting table stays for other sessions; this one sees the temporary table in its place."""
        try:
            self.create(name, new, temporary=True)
        except QueryError as error:
            if "already exists" not in str(error):
                raise
            self._drop(name, old, keep_files=True)
            self.create(name, new, temporary=True)

    def _drop(self, name: TableName, table: Description, keep_files: bool) -> None:
        if table.is_view:
            raise UsageError(f"{name} is a view, which no table replaces. Drop it first, or choose another name.")
        if keep_files and table.owns_files:
            released = property_list({"EXTERNAL": "TRUE", PURGE: "false"})
            self._engine.execute(f"ALTER TABLE {name.sql} SET TBLPROPERTIES {released}")
        self._engine.execute(f"DROP TABLE {name.sql}")

    def _complete_replacement(self, name: TableName) -> Description | None:
        if successor := self.describe(_successor(name)):
            self._rename(_successor(name), name)
        return successor

    def _rename(self, old: TableName, new: TableName) -> None:
        self._engine.execute(f"ALTER TABLE {old.sql} RENAME TO {new.sql}")

    def _names(self, statement: str) -> list[str]:
        return [str(row[0]) for row in self.rows(statement)]


def _successor(name: TableName) -> TableName:
    return name._replace(table=name.table + _SUCCESSOR_SUFFIX)
