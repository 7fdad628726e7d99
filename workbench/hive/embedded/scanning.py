"""From a table's files to a DuckDB query over its rows.

DuckDB reads a large file itself where the format vouches for that. Other files are decoded once, into a DuckDB
table. Either way the outcome is kept until the table's definition or files change.
"""

from __future__ import annotations

import os
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from workbench.errors import QueryError, WorkbenchError
from workbench.hive.embedded.duck import Duck
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Format
from workbench.hive.embedded.formats.registry import ORC, format_of
from workbench.hive.embedded.model import DEFAULT_PARTITION, Partition, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.query.values import duckdb_type, quote
from workbench.hive.embedded.workspace import Workspace
from workbench.hive.types import STRING, Column, HiveType
from workbench.limits import GIB, MIB
from workbench.storage.filesystem import FileSystem

LARGE_TABLE_BYTES = 8 * MIB
LARGE_FILE_BYTES = MIB // 4
"""Below these sizes, decoding once costs less than having DuckDB open the files for every query."""

_INSERT_BYTES = 32 * MIB
_KEPT_TABLES, _KEPT_BYTES = 64, 2 * GIB


class DataFile(NamedTuple):
    path: str
    local: str
    partition: int
    size: int
    version: tuple[int, int]


@dataclass
class Snapshot:
    """A table as it was at one moment. Hard links keep its files so, whatever other sessions do."""

    table: Table
    partitions: Sequence[Partition]
    files: Sequence[DataFile]
    links: Path
    stored: str
    """The name of the DuckDB table for its decoded rows."""
    rows: CompiledQuery | None = None
    direct_scans: dict[DataFile, DirectScan | None] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def link(self, index: int) -> Path:
        """The suffix tells how a file is compressed. Anything else in a name could be a pattern to DuckDB."""
        suffix = os.path.splitext(self.files[index].path)[1]
        return self.links / f"{index}{suffix if suffix[1:].isalnum() else ''}"


class Scanner:
    def __init__(self, fs: FileSystem, workspace: Workspace, duck: Duck) -> None:
        self._fs = fs
        self._workspace = workspace
        self._duck = duck
        self._kept: dict[str, Snapshot] = {}
        """The most recently used is last."""
        self._outdated: list[Snapshot] = []

    def snapshot(self, table: Table, partitions: Sequence[Partition]) -> Snapshot:
        """Take it while the catalog is held."""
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
            snapshot.direct_scans = kept.direct_scans
        self._outdated.append(snapshot)  # Until it is whole.
        links.mkdir()
        for index, file in enumerate(files):
            _link(file.local, snapshot.link(index))
        self._kept[str(table)] = self._outdated.pop()
        return snapshot

    def rows(self, snapshot: Snapshot, *, at_least: int | None = None) -> CompiledQuery:
        """With `at_least`, a large table may be cut short after that many rows."""
        if snapshot.rows:
            return snapshot.rows
        is_large = snapshot.size >= LARGE_TABLE_BYTES
        reading = _Reading(snapshot)
        if at_least is not None and is_large:
            store(
                self._duck,
                snapshot.stored,
                reading.columns,
                _first(reading.pieces(range(len(snapshot.files))), at_least),
            )
            return CompiledQuery(f"SELECT * FROM {snapshot.stored}", reading.columns)
        direct = reading.direct_scans() if is_large else {}
        others = [index for index in range(len(snapshot.files)) if index not in direct]
        queries = reading.direct_queries(direct)
        if others or not queries:
            store(self._duck, snapshot.stored, reading.columns, reading.pieces(others))
            queries.append(f"SELECT * FROM {snapshot.stored}")
        snapshot.rows = CompiledQuery(" UNION ALL ".join(queries), reading.columns)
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


class _Reading:
    """One snapshot's files, each read by its partition's format and given its partition's values."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._table = table = snapshot.table
        self._own_format = format_of(table.storage, table.properties)
        self.columns = columns_of(table, self._own_format)

    def direct_scans(self) -> dict[int, DirectScan]:
        known, found = self._snapshot.direct_scans, {}
        for index, file in enumerate(self._snapshot.files):
            if file.size >= LARGE_FILE_BYTES:
                if file not in known:
                    with _reading(file.path):
                        known[file] = self._format(file.partition).direct_scan(self._snapshot.link(index))
                if scan := known[file]:
                    found[index] = scan
        return found

    def direct_queries(self, scans: dict[int, DirectScan]) -> list[str]:
        """One for each partition, so that DuckDB drops those which a filter rules out."""
        groups = defaultdict(list)
        for index, scan in scans.items():
            groups[self._snapshot.files[index].partition, scan].append(_pattern(self._snapshot.link(index)))
        queries = []
        for (partition, scan), files in groups.items():
            values = map(quote, self._snapshot.partitions[partition].values)
            select = self._completed(scan.select, self._format(partition), list(values))
            named = ", ".join(f"{value} AS c{at}" for at, value in enumerate(select))
            cells = ", ".join(f"f{at}" for at in range(scan.width))
            queries.append(
                f"SELECT {named} FROM {scan.function}([{', '.join(files)}], {scan.options}) AS file({cells})"
            )
        return queries

    def pieces(self, indexes: Iterable[int]) -> Iterator[Decoded]:
        keys = [f"key{at}" for at in range(len(self._table.partition_keys))]
        completed: dict[tuple[object, ...], tuple[str, ...]] = {}
        for index in indexes:
            file = self._snapshot.files[index]
            partition, reader = self._snapshot.partitions[file.partition], self._format(file.partition)
            with _reading(file.path):
                for rows, select, derived in reader.decode(self._snapshot.link(index)):
                    for key, value in zip(keys, partition.values, strict=True):
                        rows = rows.append_column(key, pa.repeat(value, len(rows)))
                    if (select, id(partition.storage)) not in completed:
                        completed[select, id(partition.storage)] = self._completed(select, reader, keys)
                    yield Decoded(rows, completed[select, id(partition.storage)], derived)

    def _format(self, partition: int) -> Format:
        storage = self._snapshot.partitions[partition].storage
        if storage is None:
            return self._own_format
        columns = self._table.storage.columns
        if storage.serde != ORC.serde:  # ORC alone goes by the table's columns, and not by those of the partition.
            columns = [Column(new.name, old.type) for new, old in zip(columns, storage.fields, strict=False)]
        return format_of(storage, self._table.properties, columns)

    def _completed(self, select: Sequence[str], reader: Format, keys: Sequence[str]) -> tuple[str, ...]:
        wanted = self._own_format.columns
        values = [
            convert(sql, old.type, new.type) for sql, old, new in zip(select, reader.columns, wanted, strict=False)
        ]
        values += [f"NULL::{duckdb_type(column.type)}" for column in wanted[len(values) :]]
        return *values, *map(partition_value, keys, (key.type for key in self._table.partition_keys))


def columns_of(table: Table, reader: Format | None = None) -> list[Column]:
    """The columns that a query sees, whose types a SerDe may change."""
    reader = reader or format_of(table.storage, table.properties)
    return [*reader.columns, *(Column(key.name, key.type) for key in table.partition_keys)]


def partition_value(text: str, kind: HiveType) -> str:
    return convert(text if kind.is_text else f"nullif({text}, '{DEFAULT_PARTITION}')", STRING, kind)


def store(duck: Duck, name: str, columns: Sequence[Column], pieces: Iterable[Decoded]) -> None:
    """Make a DuckDB table of decoded rows. Pieces that are alike go in together, as each INSERT has a cost."""
    definitions = ", ".join(f"c{at} {duckdb_type(column.type)}" for at, column in enumerate(columns))
    duck.run(f"CREATE OR REPLACE TABLE {name} ({definitions})")
    for group in _grouped(pieces):
        _, select, derived = group[0]
        with duck.seeing("piece", pa.concat_tables(piece.rows for piece in group)):
            duck.run(f"INSERT INTO {name} SELECT {', '.join(select)} FROM (SELECT *, {derived} FROM piece)")


def _grouped(pieces: Iterable[Decoded]) -> Iterator[list[Decoded]]:
    group: list[Decoded] = []
    size = 0
    for piece in pieces:
        if group and (size > _INSERT_BYTES or piece[1:] != group[0][1:] or piece.rows.schema != group[0].rows.schema):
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
    return DataFile(path, local, partition, status.st_size, (status.st_ino, status.st_mtime_ns))


def _link(source: str, target: Path) -> None:
    try:
        os.link(source, target)
    except (PermissionError, NotImplementedError):  # Some disks have no hard links.
        shutil.copyfile(source, target)


def _pattern(path: Path) -> str:
    """The glob for exactly this path, wherever the home may be."""
    return quote("".join(f"[{character}]" if character in "*?[" else character for character in str(path)))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        error.args = (f"{path}: {error}",)
        raise
    except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException) as error:
        raise QueryError(f"{path} is damaged, or not in the table's format: {error}") from None
