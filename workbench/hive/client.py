"""`wb.sql` and the table verbs, written once above both engines."""

from __future__ import annotations

import errno
import posixpath
import re
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from workbench.errors import LimitError, QueryError, UnsupportedError, UsageError
from workbench.hive.binding import bind
from workbench.hive.definition import Definition, TextFormat, checked_columns
from workbench.hive.engine import QueryResult, SqlEngine
from workbench.hive.local_files import LocalFiles
from workbench.hive.sampling import check_sample
from workbench.hive.statements import Statement, split
from workbench.hive.table import Table, TableName, checked_name
from workbench.hive.tables import NOT_FOUND, Tables
from workbench.hive.types import HiveType
from workbench.hive.variables import Variables
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import AnyPath, path_error
from workbench.storage.scratch import Scratch

if TYPE_CHECKING:
    import pandas as pd

    from workbench.hive.loading.rows import Rows


class Hive:
    """Threads may share it: their calls take turns."""

    def __init__(self, engine: SqlEngine, fs: FileSystem, scratch: Scratch, database: str) -> None:
        self._engine = engine
        self._fs = fs
        self._scratch = scratch
        self._turn = threading.RLock()
        self._tables = Tables(engine, fs.locks)
        self._variables = Variables(self._setting)
        self._local_files = LocalFiles(fs, scratch, self._run)
        self._database: str | None = database.lower()
        """None after a `USE`, until the engine is asked."""

    def sql(
        self, text: str, params: Mapping[str, object] | None = None, *, variables: Mapping[str, str] | None = None
    ) -> pd.DataFrame | None:
        """The last statement's rows. `variables` are hivevars for this call alone."""
        from workbench.hive.results import SMALLER_RESULT, to_frame

        try:
            result = self.execute(text, params, variables=variables)
            return None if result is None else to_frame(result)
        except MemoryError:
            raise LimitError(f"The result does not fit in this process's memory. {SMALLER_RESULT}") from None

    def execute(
        self, text: str, params: Mapping[str, object] | None = None, *, variables: Mapping[str, str] | None = None
    ) -> QueryResult | None:
        """`sql`, with the rows left in Arrow."""
        if not isinstance(text, str):
            raise UsageError(f"HiveQL is given as text, not as a {type(text).__name__}.")
        if params is not None and not isinstance(params, Mapping):
            raise UsageError('Parameters go by name: write %(n)s in the statement, and pass {"n": value}.')
        statements = split(text)
        for statement in statements[1:]:
            bind(statement, params or {})  # So that a bad value is met before the first statement has run.
        result = None
        for statement in statements:
            result = self.execute_statement(statement, params, variables=variables)
        return result

    def execute_statement(
        self,
        statement: Statement,
        params: Mapping[str, object] | None = None,
        *,
        variables: Mapping[str, str] | None = None,
    ) -> QueryResult | None:
        with self._turn:
            # Variables come first, so that a bound value's ${x} stays text.
            hivevars = {name: str(value) for name, value in (variables or {}).items()}
            statement = bind(self._variables.substitute(statement, hivevars), params or {})
            if statement.text[:3].lower() == "use":
                self._database = None
            result = self._local_files.execute(statement)
            self._variables.note(statement.text)
            return result

    def use(self, database: str) -> None:
        self.execute(f"USE `{checked_name(database, 'database')}`")

    def set(self, key: str, value: str) -> None:
        """`SET key=value`, whatever the value holds."""
        text = f"SET {key}={value}"
        self.execute_statement(Statement(text, text, 0))

    def current_database(self) -> str:
        with self._turn:
            if self._database is None:
                self._database = str(self._tables.rows("SELECT current_database()")[0][0])
            return self._database

    def tables(self) -> pd.DataFrame:
        import pandas as pd

        with self._turn:
            return pd.DataFrame(self._tables.listing(), columns=["database", "name", "kind"])

    def create_table(
        self,
        name: str,
        location: AnyPath,
        columns: Mapping[str, str],
        *,
        overwrite: bool = False,
        delimiter: str = "\t",
        items: str = "|",
        keys: str = ":",
        header: bool = False,
    ) -> Table:
        """An external table over delimited text. `items` and `keys` separate the parts of arrays, maps and structs."""
        if not isinstance(columns, Mapping):
            raise UsageError('`columns` gives each name its type, as in {"movie_id": "INT", "title": "STRING"}.')
        typed = checked_columns((column, HiveType.parse(str(kind))) for column, kind in columns.items())
        text = TextFormat(delimiter, items, keys, bool(header))
        if delimiter in (items, keys) and any(column.type.is_nested for column in typed):
            raise UsageError(f"{delimiter!r} cannot separate both the fields and their parts. Pass items= or keys=.")
        definition = Definition(typed, self._directory(location), text)
        table_name = TableName.parse(name, self.current_database)
        check_sample(self._fs, definition.location, typed, text)
        return self.define_table(table_name, definition, overwrite=overwrite)

    def define_table(self, table_name: TableName, definition: Definition, *, overwrite: bool) -> Table:
        """`create_table` for rows that are known to fit."""
        temporary = self._scratch.holds(definition.location)
        with self._turn, self._tables.holding(table_name) as old:
            if old is None:
                self._tables.create(table_name, definition, temporary=temporary)
            elif differences := old.differences(definition):
                if not overwrite:
                    raise UsageError(
                        f"{table_name} already exists, and differs in its {' and '.join(differences)}. "
                        "overwrite=True replaces the definition and deletes no data."
                    )
                if temporary:
                    self._tables.replace_with_temporary(table_name, old, definition)
                else:
                    self._tables.replace(table_name, old, definition, keep_files=True)
        return self._handle(table_name, definition, temporary)

    def write_table(self, name: str, frame: pd.DataFrame, *, overwrite: bool = False) -> Table:
        """The table owns its files, so `DROP TABLE` deletes them."""
        from workbench.hive.loading.frames import frame_rows

        return self._store(name, frame_rows(frame), overwrite=overwrite, owns_files=True)

    def load_table(self, name: str, path: AnyPath, *, overwrite: bool = False, **options: Any) -> Table:
        from workbench.hive.loading.files import file_rows

        return self._store(name, file_rows(path, **options), overwrite=overwrite, owns_files=False)

    def close(self) -> None:
        self._engine.close()

    def _store(self, name: str, rows: AbstractContextManager[Rows], *, overwrite: bool, owns_files: bool) -> Table:
        from workbench.hive.loading.storing import store

        table_name = TableName.parse(name, self.current_database)
        with self._turn:
            definition = store(self._fs, self._tables, table_name, rows, overwrite=overwrite, owns_files=owns_files)
        return self._handle(table_name, definition, temporary=False)

    def _handle(self, name: TableName, definition: Definition, temporary: bool) -> Table:
        columns = {column.name: str(column.type) for column in definition.columns}
        return Table(name.table, name.database, columns, definition.location, temporary, self.sql)

    def _directory(self, location: AnyPath) -> str:
        found = self._fs.stat(location)
        if not found.is_dir:
            advice = f"A table reads a whole directory, such as {posixpath.dirname(found.path)}, and this is a file"
            raise path_error(errno.ENOTDIR, found.path, advice)
        if pattern := re.search(r"[*?\[\]{}\\]", found.path):
            raise UsageError(f"Hive cannot read a directory with {pattern[0]!r} in its path. Rename {found.path}.")
        return found.path

    def _run(self, statement: Statement) -> QueryResult | None:
        try:
            try:
                return self._engine.execute(statement.text)
            except QueryError as error:
                if not self._was_being_replaced(statement, str(error)):
                    raise
            return self._engine.execute(statement.text)
        except (QueryError, UnsupportedError, LimitError) as error:
            error.args = (statement.explain(str(error)),)
            raise

    def _was_being_replaced(self, statement: Statement, message: str) -> bool:
        """Whether a table that the statement missed is there once its replacement is complete."""
        if not (missed := NOT_FOUND.search(message)):
            return False
        table = re.escape(missed[1].rpartition(".")[2])
        written = re.search(rf"\w+`?\.`?{table}\b", statement.text, re.IGNORECASE)
        try:
            name = TableName.parse(written[0].replace("`", "") if written else missed[1], self.current_database)
            with self._tables.holding(name) as table_now:
                return table_now is not None
        except (QueryError, UsageError):
            return False

    def _setting(self, key: str) -> str | None:
        answer = str(self._tables.rows(f"SET {key}")[0][0])
        return answer.partition("=")[2] if answer.startswith(f"{key}=") else None
