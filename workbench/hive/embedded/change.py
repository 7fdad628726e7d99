"""The steps by which statements move a table's files. They take effect when the catalog's transaction commits."""

from __future__ import annotations

import errno
import itertools
import os
import posixpath
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.errors import QueryError, UsageError
from workbench.hive.embedded.catalog import Catalog
from workbench.hive.embedded.disk import disk_paths
from workbench.hive.embedded.model import WAREHOUSE, Partition, Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.workspace import Workspace
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_hidden, is_within

_NAME_BYTES = 255


class NewFile(NamedTuple):
    path: str
    name: str
    """What it is to be called in the table, if that is free."""


Staged = dict[tuple[str, ...], list[NewFile]]
"""By the values of their partition."""


class Change:
    """A rename that cannot be made would hold up every later statement, so each is checked as it is planned."""

    def __init__(self, fs: FileSystem, catalog: Catalog, workspace: Workspace) -> None:
        self._fs = fs
        self._catalog = catalog
        self._workspace = workspace
        self._on_disk = disk_paths(fs)
        self._targets: set[str] = set()
        self.renames: dict[str, str] = {}
        self.emptied: list[str] = []
        """The tables that lose files."""

    def check_directory(self, path: str) -> bool:
        """Whether `path` is one. Refuses a path where none can be made."""
        if len(os.fsencode(posixpath.basename(path))) > _NAME_BYTES:
            raise QueryError(f"A directory's name holds at most {_NAME_BYTES} bytes: {path}")
        try:
            if stat.S_ISDIR(os.stat(self._on_disk(path)).st_mode):
                return True
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                raise QueryError(f"Invalid path {path!r}: {error.strerror}.") from None
            if self._fs.is_dir(path):  # Asking finishes a job's swap of its output.
                return True
            if not os.path.lexists(self._on_disk(path)):
                self.check_directory(posixpath.dirname(path))
                return False
        raise QueryError(
            f"Path is not a directory: {path}. A table reads a whole directory, so put the file in one of its own."
        )

    def make_directory(self, path: str) -> None:
        if path not in self._targets and not self.check_directory(path):
            self._rename(self._workspace.draft_folder(), path)

    def move_directory(self, source: str, target: str) -> None:
        self.check_removable(source)
        if is_within(target, source) or self._fs.exists(target) or self.check_directory(target):
            raise QueryError(f"Unable to alter table: the new location, {target}, already exists.")
        self._rename(source, target)

    def check_removable(self, path: str) -> None:
        if is_within(self._fs.home, path) or is_within(WAREHOUSE, path):
            raise UsageError(f"The statement would remove {path}, which holds your home directory or the warehouse.")

    def discard(self, path: str) -> None:
        self.check_removable(path)
        if self._fs.exists(path):
            self._rename(path, self._workspace.draft())

    def empty(self, directory: str) -> None:
        self.check_removable(directory)
        for name in self._names_in(directory):
            if not is_hidden(name):
                self._rename(f"{directory}/{name}", self._workspace.draft())

    def drop(self, table: Table) -> None:
        if table.owns_data:
            for location in {partition.location for partition in self._catalog.partitions(table)}:
                if not is_within(location, table.location):
                    self.discard(location)
            self.discard(table.location)
        self._catalog.delete_table(table)
        self.emptied.append(str(table))

    def publish(self, table: Table, staged: Staged, *, overwrite: bool) -> None:
        """Move files into a table, and add the partitions that it lacks."""
        current = self._catalog.table(table.database, table.name)
        if not current or _layout(current) != _layout(table):
            raise QueryError(f"Another session dropped or altered {table} meanwhile, so nothing was written.")
        existing = {partition.values: partition for partition in self._catalog.partitions(table)}
        for values, files in staged.items():
            partition = existing.get(values) or Partition(values, f"{table.location}/{table.partition_name(values)}")
            own = partition.storage
            if own and (own.serde, own.parameters) != (table.storage.serde, table.storage.parameters):
                raise unsupported("writing to a partition whose format differs from its table's")
            if values not in existing:
                self._catalog.put_partition(table, partition)
            self._move_in(files, partition.location, overwrite)
        if overwrite:
            self.emptied.append(str(table))

    def _move_in(self, files: Sequence[NewFile], directory: str, overwrite: bool) -> None:
        if overwrite and any(is_within(file.path, directory) for file in files):
            raise QueryError(f"The files to load are in {directory} already, and OVERWRITE would delete them first.")
        self.make_directory(directory)
        if overwrite:
            self.empty(directory)
        taken = set() if overwrite else set(self._names_in(directory))
        for file in files:
            choices = (f"{directory}/{name}" for name in _names_for(file.name) if name not in taken)
            target = next(path for path in choices if path not in self._targets)
            if len(os.fsencode(posixpath.basename(target))) > _NAME_BYTES:
                raise QueryError(f"{directory} has a file called {file.name}, and a copy's name would be too long.")
            self._rename(file.path, target)

    def _names_in(self, directory: str) -> list[str]:
        try:
            return os.listdir(self._on_disk(directory))
        except (FileNotFoundError, NotADirectoryError):
            return self._names_in(directory) if self._fs.is_dir(directory) else []

    def _rename(self, source: str, target: str) -> None:
        self._targets.add(self.renames.setdefault(source, target))


def _layout(table: Table) -> tuple[object, ...]:
    return table.storage, table.location, table.partition_keys


def _names_for(name: str) -> Iterator[str]:
    yield name
    stem, suffix = posixpath.splitext(name)
    yield from (f"{stem}_copy_{copy}{suffix}" for copy in itertools.count(1))
