"""One Hive session."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.errors import HomeError, QueryError
from workbench.hive.embedded.catalog import Catalog
from workbench.hive.embedded.change import Change
from workbench.hive.embedded.model import Database, Table, directory_name
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.settings import Settings
from workbench.hive.embedded.workspace import Workspace
from workbench.progress import Advance
from workbench.storage.filesystem import FileSystem

if TYPE_CHECKING:
    from workbench.hive.embedded.duck import Duck
    from workbench.hive.embedded.scanning import Scanner
    from workbench.streaming.job import Shipped


class ChangedMeanwhile(Exception):
    """The catalog changed between two readings of parts of one table. Nothing has been written."""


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
        self.may_prune = True
        """Whether the statement may read only the parts of a table that it needs."""
        self.advance: Advance = lambda fraction: None
        self.catalog = Catalog(catalog_path, fs)
        self.workspace = Workspace(fs)

    @cached_property
    def duck(self) -> Duck:
        """Most statements about definitions never need it."""
        from workbench.hive.embedded.duck import Duck

        return Duck(self.workspace.local, lambda fraction: self.advance(fraction))

    @cached_property
    def scanner(self) -> Scanner:
        from workbench.hive.embedded.scanning import Scanner

        return Scanner(self.fs, self.workspace, self.duck)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction, within which `change` moves files."""
        self.change = Change(self.fs, self.catalog, self.workspace)
        with self.catalog.changing(self.change.renames):
            yield
        if "scanner" in vars(self):
            self.scanner.forget(self.change.emptied)

    def end_statement(self) -> None:
        self.may_prune, self.advance = True, lambda fraction: None
        try:
            self.catalog.settle()
            self.workspace.remove_drafts()
        finally:
            if "duck" in vars(self):
                self.duck.end_statement()
            if "scanner" in vars(self):
                self.scanner.tidy()

    def close(self) -> None:
        if "duck" in vars(self):
            self.duck.close()
        with suppress(OSError, HomeError):  # The next session clears up.
            self.catalog.settle()
            self.workspace.close()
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
