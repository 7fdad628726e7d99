"""From a table's files to a DuckDB query over its rows.

DuckDB reads a large file itself where the format vouches for that. Other files are decoded once, into a DuckDB
table. Either way the outcome is kept until the table's definition or files change.
"""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from workbench.hive.embedded.duck import Duck
from workbench.hive.embedded.formats.base import Decoded
from workbench.hive.embedded.model import Partition, Table
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.query.values import duckdb_type
from workbench.hive.embedded.snapshot import DataFile, Snapshot
from workbench.hive.embedded.workspace import Workspace
from workbench.limits import GIB, MIB
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import path_error

LARGE_TABLE_BYTES = 8 * MIB
LARGE_FILE_BYTES = MIB // 4
"""Below these sizes, decoding once costs less than having DuckDB open the files for every query."""

_TRIES = 5
_INSERT_BYTES = 32 * MIB
_KEPT_TABLES, _KEPT_BYTES = 64, 2 * GIB


class Scanner:
    def __init__(self, fs: FileSystem, workspace: Workspace, duck: Duck) -> None:
        self._fs = fs
        self._workspace = workspace
        self._duck = duck
        self._kept: dict[str, Snapshot] = {}
        """The most recently used is last."""
        self._outdated: list[Snapshot] = []

    def snapshot(self, table: Table, partitions: Sequence[Partition]) -> Snapshot:
        """Take it while the catalog is held. That does not hold off jobs and uploads, so it may take several tries."""
        for _ in range(_TRIES):
            with suppress(FileNotFoundError):
                return self._snapshot(table, partitions)
        return self._snapshot(table, partitions)

    def _snapshot(self, table: Table, partitions: Sequence[Partition]) -> Snapshot:
        files = [
            file for at, partition in enumerate(partitions) for file in self._list(partition.location, at) if file.size
        ]
        kept = self._kept.get(str(table))
        if kept and (kept.table, kept.partitions, kept.files) == (table, partitions, files):
            self._kept[str(table)] = self._kept.pop(str(table))
            return kept
        self.forget(table)
        links = self._fs.local_path(self._workspace.lasting())
        snapshot = Snapshot(table, partitions, files, links, self._duck.new_name())
        if kept and (kept.table, kept.partitions) == (table, partitions):
            snapshot.surveyed = kept.surveyed
        self._outdated.append(snapshot)  # Until it is whole.
        links.mkdir()
        for index, file in enumerate(files):
            _link(file.local, snapshot.link(index))
            if os.stat(file.local).st_ino != file.inode:
                raise path_error(errno.ENOENT, file.path, "Replaced while it was being read")
        self._kept[str(table)] = self._outdated.pop()
        return snapshot

    def rows(self, snapshot: Snapshot, *, at_least: int | None = None) -> CompiledQuery:
        """With `at_least`, a large table may be cut short after that many rows."""
        if snapshot.rows:
            return snapshot.rows
        is_large = snapshot.size >= LARGE_TABLE_BYTES
        indexes = range(len(snapshot.files))
        if at_least is not None and is_large:
            return CompiledQuery(self._store(snapshot, _first(snapshot.decode(indexes), at_least)), snapshot.columns)
        large = [index for index in indexes if is_large and snapshot.files[index].size >= LARGE_FILE_BYTES]
        direct = {index: scan for index in large if (scan := snapshot.direct_scan(index))}
        queries = snapshot.direct_queries(direct)
        if len(direct) < len(indexes) or not queries:
            queries.append(self._store(snapshot, snapshot.decode(index for index in indexes if index not in direct)))
        snapshot.rows = CompiledQuery(" UNION ALL ".join(queries), snapshot.columns)
        return snapshot.rows

    def rows_once(self, table: Table, paths: Sequence[str]) -> CompiledQuery:
        """Files that are in no table, read as if they were in this one."""
        snapshot = self.snapshot(table, [Partition((), path) for path in paths])
        self.forget(table)
        return self.rows(snapshot)

    def forget(self, table: Table) -> None:
        if kept := self._kept.pop(str(table), None):
            self._outdated.append(kept)

    def tidy(self) -> None:
        """Between statements, let go of what is outdated or least used."""
        while len(self._kept) > _KEPT_TABLES or (
            len(self._kept) > 2 and sum(kept.size for kept in self._kept.values()) > _KEPT_BYTES
        ):
            self.forget(next(iter(self._kept.values())).table)
        while self._outdated:
            snapshot = self._outdated.pop()
            shutil.rmtree(snapshot.links, ignore_errors=True)
            self._duck.run(f"DROP TABLE IF EXISTS {snapshot.stored}")

    def _store(self, snapshot: Snapshot, pieces: Iterable[Decoded]) -> str:
        """Fill its DuckDB table, and give the query over that. Each INSERT has a cost, so like pieces share one."""
        definitions = ", ".join(f"c{at} {duckdb_type(column.type)}" for at, column in enumerate(snapshot.columns))
        self._duck.run(f"CREATE OR REPLACE TABLE {snapshot.stored} ({definitions})")
        for group in _grouped(pieces):
            with self._duck.seeing("piece", pa.concat_tables(piece.rows for piece in group)):
                self._duck.run(f"INSERT INTO {snapshot.stored} {group[0].columns.over('piece')}")
        return f"SELECT * FROM {snapshot.stored}"

    def _list(self, directory: str, partition: int) -> Iterator[DataFile]:
        """Like `FileSystem.data_files`, but with the inode that tells a replaced file from the old one."""
        try:
            entries = sorted(os.scandir(self._fs.local_path(directory)), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            found = self._fs.find(directory)  # Asking also finishes a job's swap of its output.
            if found and found.is_dir:
                yield from self._list(directory, partition)
            elif found:
                yield _data_file(directory, str(self._fs.local_path(directory)), partition)
            return
        for entry in entries:
            path = f"{directory}/{entry.name}"
            if entry.name.startswith(("_", ".")):
                continue
            if entry.is_dir():
                yield from self._list(path, partition)
            else:
                yield _data_file(path, str(self._fs.local_path(path)) if entry.is_symlink() else entry.path, partition)


def _grouped(pieces: Iterable[Decoded]) -> Iterator[list[Decoded]]:
    group: list[Decoded] = []
    size = 0
    for piece in pieces:
        is_alike = group and piece.columns == group[0].columns and piece.rows.schema == group[0].rows.schema
        if group and (size > _INSERT_BYTES or not is_alike):
            yield group
            group, size = [], 0
        group.append(piece)
        size += piece.rows.get_total_buffer_size()
    if group:
        yield group


def _first(pieces: Iterable[Decoded], count: int) -> Iterator[Decoded]:
    for piece in pieces:
        yield piece._replace(rows=piece.rows[:count])
        count -= len(piece.rows)
        if count <= 0:
            return


def _data_file(path: str, local: str, partition: int) -> DataFile:
    status = os.stat(local)
    return DataFile(path, local, partition, status.st_size, status.st_ino, status.st_mtime_ns)


def _link(source: str, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some disks have no hard links.
        shutil.copyfile(source, target)
