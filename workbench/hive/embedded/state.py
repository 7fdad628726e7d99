"""One Hive session, and the steps that several kinds of statement share."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.errors import QueryError, UsageError
from workbench.hive.embedded.catalog import Catalog
from workbench.hive.embedded.duck import Duck
from workbench.hive.embedded.model import WAREHOUSE, Database, Partition, Table, directory_name
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.scanning import Scanner
from workbench.hive.embedded.settings import Settings
from workbench.hive.embedded.workspace import Workspace
from workbench.hive.embedded.writing import Staged
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_hidden, is_within
from workbench.streaming.job import Shipped


class Name(NamedTuple):
    database: str
    table: str
    position: str = ""
    """Where the statement gives it, as `line L:C `."""

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"


class State:
    def __init__(self, fs: FileSystem, catalog_path: Path, python: str) -> None:
        self.fs = fs
        self.python = python
        self.database = "default"
        self.settings = Settings()
        self.resources: dict[str, dict[str, Shipped | None]] = {"FILE": {}, "ARCHIVE": {}, "JAR": {}}
        """What `ADD` has added, by its kind and URI."""
        self.catalog = Catalog(catalog_path, fs)
        self.workspace = Workspace(fs)
        self.workspace.remove_abandoned(self.catalog.settle)
        self.duck = Duck(self.workspace.local)
        self.scanner = Scanner(fs, self.workspace, self.duck)
        self._statement_tables: list[str] = []

    def statement_table(self) -> str:
        """The name for a DuckDB table that goes when the statement ends."""
        self._statement_tables.append(self.duck.new_name())
        return self._statement_tables[-1]

    def end_statement(self) -> None:
        self.workspace.remove_drafts(self.catalog.settle)
        self.scanner.tidy()
        while self._statement_tables:
            self.duck.run(f"DROP TABLE IF EXISTS {self._statement_tables.pop()}")

    def close(self) -> None:
        self.duck.close()
        self.workspace.close(self.catalog.settle)
        self.catalog.close()

    def require_database(self, name: str) -> Database:
        with self.catalog.reading():
            if database := self.catalog.database(name):
                return database
        raise QueryError(f"Database does not exist: {name}")

    def require_table(self, name: Name) -> Table:
        with self.catalog.reading():
            if table := self.catalog.table(name.database, name.table):
                return table
        raise QueryError(f"{name.position}Table not found {name}")

    def default_location(self, name: Name) -> str:
        return posixpath.join(self.require_database(name.database).location, directory_name(name.table))

    def path(self, text: str) -> str:
        """A path or URI in a statement."""
        scheme, colon, _ = text.partition(":/")
        if colon and scheme.isalnum() and scheme.lower() != "hdfs":
            raise unsupported(f"{scheme}: paths; copy the files in with `wb.fs.put`")
        try:
            path = self.fs.absolute(text)
            self.fs.local_path(path)
        except OSError as error:
            raise QueryError(f"Invalid path {text!r}: {error.strerror}.") from None
        return path

    def make_directory(self, path: str) -> None:
        try:
            self.fs.mkdir(path)
        except (FileExistsError, NotADirectoryError):
            raise QueryError(
                f"Path is not a directory: {path}. A table reads a whole directory, so put the file in one of its own."
            ) from None

    def check_removable(self, path: str) -> None:
        if any(is_within(precious, path) for precious in (self.fs.home, WAREHOUSE)):
            raise UsageError(f"The statement would remove {path}, which holds your home directory or the warehouse.")

    # The rest belongs within `catalog.changing()`.

    def discard(self, path: str) -> None:
        self.check_removable(path)
        if self.fs.exists(path):
            self.catalog.rename_on_commit(path, self.workspace.draft())

    def empty(self, directory: str) -> None:
        self.check_removable(directory)
        for entry in self.fs.store.children(directory) if self.fs.is_dir(directory) else []:
            if not is_hidden(entry.path):
                self.catalog.rename_on_commit(entry.path, self.workspace.draft())

    def drop(self, table: Table) -> None:
        if table.owns_data:
            for location in {partition.location for partition in self.catalog.partitions(table)}:
                if not is_within(location, table.location):
                    self.discard(location)
            self.discard(table.location)
        self.catalog.delete_table(table)
        self.scanner.forget(table)

    def publish(self, table: Table, staged: Staged, *, overwrite: bool) -> None:
        """Move files into a table, and add the partitions that it lacks."""
        current = self.catalog.table(table.database, table.name)
        if not current or (current.storage, current.location, current.partition_keys) != (
            table.storage,
            table.location,
            table.partition_keys,
        ):
            raise QueryError(f"Another session dropped or altered {table} meanwhile, so nothing was written.")
        existing = {partition.values: partition for partition in self.catalog.partitions(table)}
        for values, files in staged.items():
            partition = existing.get(values) or Partition(values, f"{table.location}/{table.partition_name(values)}")
            own = partition.storage
            if own and (own.serde, own.parameters) != (table.storage.serde, table.storage.parameters):
                raise unsupported("writing to a partition whose format differs from its table's")
            if values not in existing:
                self.catalog.put_partition(table, partition)
            self._move_in(files, partition.location, overwrite)
        if overwrite:
            self.scanner.forget(table)

    def _move_in(self, files: Sequence[str], directory: str, overwrite: bool) -> None:
        if overwrite and any(is_within(file, directory) for file in files):
            raise QueryError(f"The files to load are in {directory} already, and OVERWRITE would delete them first.")
        self.make_directory(directory)
        if overwrite:
            self.empty(directory)
        taken = set() if overwrite else {entry.path for entry in self.fs.store.children(directory)}
        for file in files:
            choices = (f"{directory}/{name}" for name in _names_for(posixpath.basename(file)))
            target = next(path for path in choices if path not in taken and not self.catalog.is_awaited(path))
            self.catalog.rename_on_commit(file, target)


def _names_for(name: str) -> Iterator[str]:
    stem, suffix = posixpath.splitext(name)
    yield name
    yield from (f"{stem}_copy_{copy}{suffix}" for copy in itertools.count(1))
