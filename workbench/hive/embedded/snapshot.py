"""A table as it was at one moment, and the DuckDB query over its rows.

DuckDB reads a large file itself where the format vouches for that. Other files are decoded once.
"""

from __future__ import annotations

import glob
import itertools
import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import UnsupportedError
from workbench.hive.embedded import listing
from workbench.hive.embedded.duck import Duck
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Format, Projection, Source
from workbench.hive.embedded.formats.lines import LineFormat
from workbench.hive.embedded.formats.registry import ORC, columns_of, format_of
from workbench.hive.embedded.listing import DataFile
from workbench.hive.embedded.model import DEFAULT_PARTITION, Partition, Storage, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.query.values import duckdb_type, quote
from workbench.hive.types import INT, STRING, Column, HiveType
from workbench.limits import MIB

LARGE_TABLE_BYTES = 8 * MIB
"""Below this size, decoding once costs less than having DuckDB open the files."""

_PEEKED_ROWS = 100_000
_INSERT_BYTES = 32 * MIB


class Snapshot:
    def __init__(
        self, table: Table, partitions: Sequence[Partition], files: Sequence[DataFile], links: Path, duck: Duck
    ) -> None:
        self._table = table
        self._partitions = partitions
        self._files = files
        self._links = links
        self._duck = duck
        self.size = sum(file.size for file in files)
        self._sources: list[Source] = []
        self._linked: list[bool] = []
        self._surveys: dict[tuple[object, ...], DirectScan | None] = {}
        self._stored: list[str] = []
        self._sql = ""
        self._is_worth_storing = False
        self.garbled: set[bytes] = set()

    def take(self, earlier: Snapshot | None) -> None:
        self._sources = listing.hold(self._files, self._links)
        self._linked = [isinstance(source.held, Path) for source in self._sources]
        if earlier and (earlier._table, earlier._partitions) == (self._table, self._partitions):
            linked = {file[:-1] for file in self._files}
            self._surveys = {file: scan for file, scan in earlier._surveys.items() if file in linked}

    def shows(self, table: Table, partitions: Sequence[Partition], files: Sequence[DataFile]) -> bool:
        """Linking a file counts as changing it, but also keeps its inode from being used again."""
        return (table, partitions, len(files)) == (self._table, self._partitions, len(self._files)) and all(
            now[:-1] == then[:-1] if is_linked else now == then
            for now, then, is_linked in zip(files, self._files, self._linked, strict=True)
        )

    def release(self) -> None:
        shutil.rmtree(self._links, ignore_errors=True)
        self._duck.drop(self._stored)

    def rows(self, enough: int | None = None) -> CompiledQuery:
        """With `enough`, a large table may be cut short after that many rows."""
        if enough is not None and enough <= _PEEKED_ROWS and self.size >= LARGE_TABLE_BYTES:
            sql = self._sql or self._store(_first(self._decode(self._sources), enough), self._duck.new_name())
            return CompiledQuery(sql, self._columns)
        if not self._sql:
            self._open()
        elif self._is_worth_storing:
            # What is queried twice will be queried again. Storing it costs about two scans, and speeds up all others.
            self._is_worth_storing = False
            with suppress(UnsupportedError, OSError):  # The query may need neither that column nor that room.
                self._duck.run(f"CREATE TABLE {(name := self._duck.new_name())} AS {self._sql}")
                self._keep(name, f"SELECT * FROM {name}")
        return CompiledQuery(self._sql, self._columns)

    @cached_property
    def _columns(self) -> list[Column]:
        return columns_of(self._table)

    def _keep(self, name: str, sql: str) -> None:
        earlier, self._stored, self._sql = self._stored, [name], sql
        self._duck.keep(name, instead_of=earlier)

    def _open(self) -> None:
        direct, others = defaultdict(list), []
        for file, source in zip(self._files, self._sources, strict=True):
            if scan := self._direct_scan(file, source):
                direct[file.partition, scan].append(quote(glob.escape(str(source.held))))
            else:
                others.append(source)
        queries = [self._direct_query(partition, scan, links) for (partition, scan), links in direct.items()]
        name = self._duck.new_name()
        if others or not queries:
            queries.append(self._store(self._decode(others), name))
        self._keep(name, " UNION ALL ".join(queries))
        self._sources = []
        is_slow = self._duck.is_in_arrow(name) or any(isinstance(self._format(at), LineFormat) for at, _ in direct)
        self._is_worth_storing = is_slow and self.size < self._duck.memory // 4

    def _direct_scan(self, file: DataFile, source: Source) -> DirectScan | None:
        if self.size < LARGE_TABLE_BYTES or file.size < listing.SMALL_FILE_BYTES or isinstance(source.held, bytes):
            return None
        if (linked := file[:-1]) not in self._surveys:
            with source.blamed():
                self._surveys[linked] = self._format(file.partition).direct_scan(source.held)
        return self._surveys[linked]

    def _direct_query(self, partition: int, scan: DirectScan, links: Sequence[str]) -> str:
        texts = map(quote, self._partitions[partition].values)
        keys = list(map(partition_value, texts, (key.type for key in self._table.partition_keys)))
        cells = ", ".join(f"f{at}" for at in range(scan.width))
        source = f"{scan.function}([{', '.join(links)}], {scan.options}) AS file({cells})"
        return self._completed(Projection(scan.select), self._format(partition), keys).over(source)

    def _decode(self, sources: Iterable[Source]) -> Iterator[Decoded]:
        keys = [f"key{at}" for at in range(len(self._table.partition_keys))]
        for reader, alike in itertools.groupby(sources, lambda source: self._format(source.partition)):
            completed: dict[Projection, Projection] = {}
            for piece in reader.decode(alike):
                self.garbled.update(piece.garbled)
                if piece.columns not in completed:
                    completed[piece.columns] = self._completed(piece.columns, reader, keys)
                if not len(rows := piece.rows):
                    continue
                if keys:
                    for key, values in zip(keys, self._keys.take(_spread(piece.origins)).columns, strict=True):
                        rows = rows.append_column(key, values)
                yield Decoded(rows, completed[piece.columns], piece.is_typed and reader is self._own_format)

    def _store(self, pieces: Iterable[Decoded], name: str) -> str:
        """A little typed data stays in Arrow. The rest goes into a table of DuckDB's, which can spill to disk."""
        groups = _grouped(pieces)
        first = list(itertools.islice(groups, 2))
        if len(first) == 1 and first[0].is_typed:
            rows, columns, *_ = first[0]
            self._duck.see(name, rows)
            return f"SELECT * FROM {name}" if list(columns.select) == rows.column_names else columns.over(name)
        definitions = ", ".join(f"c{at} {duckdb_type(column.type)}" for at, column in enumerate(self._columns))
        self._duck.run(f"CREATE TABLE {name} ({definitions})")
        for group in itertools.chain(first, groups):
            self._duck.see(piece := self._duck.new_name(), group.rows)
            self._duck.run(f"INSERT INTO {name} {group.columns.over(piece)}")
            self._duck.drop([piece])
        return f"SELECT * FROM {name}"

    @cached_property
    def _keys(self) -> pa.Table:
        """Each partition's values, with their types."""
        sql = partition_rows(self._table, self._partitions).sql
        return pa.Table.from_batches(list(self._duck.batches(sql))).remove_column(0)

    @cached_property
    def _own_format(self) -> Format:
        return format_of(self._table.storage, self._table.properties)

    @cached_property
    def _older_formats(self) -> dict[int, Format]:
        """By the identity of a partition's storage, which equal ones share."""
        storages = {id(partition.storage): partition.storage for partition in self._partitions}
        return {key: self._older_format(storage) for key, storage in storages.items() if storage}

    def _format(self, partition: int) -> Format:
        storage = self._partitions[partition].storage
        return self._older_formats[id(storage)] if storage else self._own_format

    def _older_format(self, storage: Storage) -> Format:
        columns = self._table.storage.columns
        if storage.serde != ORC.serde:  # ORC alone goes by the table's columns, and not by those of the partition.
            columns = [Column(new.name, old.type) for new, old in zip(columns, storage.fields, strict=False)]
        return format_of(storage, self._table.properties, columns)

    def _completed(self, read: Projection, reader: Format, keys: Sequence[str]) -> Projection:
        """From the columns of a partition's files to all those of the table."""
        values = list(read.select)
        if reader is not self._own_format:
            wanted = [column.type for column in self._own_format.columns]
            values = list(map(convert, values, (column.type for column in reader.columns), wanted))
            values += [f"NULL::{duckdb_type(kind)}" for kind in wanted[len(values) :]]
        return read._replace(select=(*values, *keys))


def partition_rows(table: Table, partitions: Sequence[Partition]) -> CompiledQuery:
    """A row for each partition: its place in the list as the column `#`, and its values."""
    texts = [f"unnest(range({len(partitions)}))::INT AS place"]
    values = ["place"]
    for at, key in enumerate(table.partition_keys):
        listed = json.dumps([partition.values[at] for partition in partitions])
        texts.append(f"""unnest(from_json({quote(listed)}, '["VARCHAR"]')) AS text{at}""")
        values.append(partition_value(f"text{at}", key.type))
    columns = [Column("#", INT), *(Column(key.name, key.type) for key in table.partition_keys)]
    return CompiledQuery(Projection(tuple(values)).over(f"(SELECT {', '.join(texts)})"), columns)


def partition_value(text: str, kind: HiveType) -> str:
    return convert(text if kind.is_text else f"nullif({text}, '{DEFAULT_PARTITION}')", STRING, kind)


def _spread(origins: Sequence[tuple[int, int]]) -> pa.Array:
    """The partition of each row."""
    partitions, lengths = zip(*origins, strict=True)
    ends = pa.array(itertools.accumulate(lengths), pa.int64())
    return pc.run_end_decode(pa.RunEndEncodedArray.from_arrays(ends, pa.array(partitions, pa.int32())))


def _grouped(pieces: Iterable[Decoded]) -> Iterator[Decoded]:
    """Each INSERT has a cost, so like pieces share one."""
    for _, alike in itertools.groupby(pieces, lambda piece: (piece.columns, piece.rows.schema)):
        tables, size = [], 0
        for piece in alike:
            tables.append(piece.rows)
            size += piece.rows.get_total_buffer_size()
            if size > _INSERT_BYTES:
                yield piece._replace(rows=pa.concat_tables(tables))
                tables, size = [], 0
        if tables:
            yield piece._replace(rows=pa.concat_tables(tables))


def _first(pieces: Iterable[Decoded], count: int) -> Iterator[Decoded]:
    for piece in pieces:
        yield piece._replace(rows=piece.rows[:count])
        count -= len(piece.rows)
        if count <= 0:
            return
