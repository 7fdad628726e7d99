"""A table as it was at one moment, and the reading of its files."""

from __future__ import annotations

import glob
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from workbench.errors import QueryError, WorkbenchError
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Format, Projection
from workbench.hive.embedded.formats.lines import one_value
from workbench.hive.embedded.formats.registry import ORC, format_of
from workbench.hive.embedded.model import DEFAULT_PARTITION, Partition, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.query.values import duckdb_type, quote
from workbench.hive.types import STRING, Column, HiveType


class DataFile(NamedTuple):
    path: str
    local: str
    partition: int
    size: int
    inode: int
    modified: int


@dataclass
class Snapshot:
    """Hard links keep the files as they were, whatever other sessions do."""

    table: Table
    partitions: Sequence[Partition]
    files: Sequence[DataFile]
    links: Path
    stored: str
    """The name of the DuckDB table for its decoded rows."""
    rows: CompiledQuery | None = None
    is_lossy: bool = False
    surveyed: dict[DataFile, DirectScan | None] = field(default_factory=dict)

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.table)

    def link(self, index: int) -> Path:
        """The suffix tells how a file is compressed. Anything else in a name could be a pattern to DuckDB."""
        suffix = os.path.splitext(self.files[index].path)[1]
        return self.links / f"{index}{suffix if suffix[1:].isalnum() else ''}"

    def direct_scan(self, index: int) -> DirectScan | None:
        file = self.files[index]
        if file not in self.surveyed:
            with _reading(file.path):
                self.surveyed[file] = self._format(file.partition).direct_scan(self.link(index))
        return self.surveyed[file]

    def direct_queries(self, scans: dict[int, DirectScan]) -> list[str]:
        """One for each partition, so that DuckDB drops those which a filter rules out."""
        groups = defaultdict(list)
        for index, scan in scans.items():
            groups[self.files[index].partition, scan].append(quote(glob.escape(str(self.link(index)))))
        queries = []
        for (partition, scan), files in groups.items():
            values = [quote(value) for value in self.partitions[partition].values]
            cells = ", ".join(f"f{at}" for at in range(scan.width))
            source = f"{scan.function}([{', '.join(files)}], {scan.options}) AS file({cells})"
            queries.append(self._completed(Projection(scan.select), self._format(partition), values).over(source))
        return queries

    def decode(self, indexes: Iterable[int]) -> Iterator[Decoded]:
        keys = [f"key{at}" for at in range(len(self.table.partition_keys))]
        completed: dict[tuple[Projection, int], Projection] = {}
        for index in indexes:
            file = self.files[index]
            partition, reader = self.partitions[file.partition], self._format(file.partition)
            with _reading(file.path):
                for rows, columns, is_lossy in reader.decode(self.link(index)):
                    self.is_lossy |= is_lossy
                    for key, value in zip(keys, partition.values, strict=True):
                        rows = rows.append_column(key, pa.repeat(one_value(value.encode(), pa.string())[0], len(rows)))
                    if (layout := (columns, id(partition.storage))) not in completed:
                        completed[layout] = self._completed(columns, reader, keys)
                    yield Decoded(rows, completed[layout])

    @cached_property
    def _own_format(self) -> Format:
        return format_of(self.table.storage, self.table.properties)

    def _format(self, partition: int) -> Format:
        storage = self.partitions[partition].storage
        if storage is None:
            return self._own_format
        columns = self.table.storage.columns
        if storage.serde != ORC.serde:  # ORC alone goes by the table's columns, and not by those of the partition.
            columns = [Column(new.name, old.type) for new, old in zip(columns, storage.fields, strict=False)]
        return format_of(storage, self.table.properties, columns)

    def _completed(self, read: Projection, reader: Format, keys: Sequence[str]) -> Projection:
        """From the columns of a partition's files to all those of the table."""
        wanted = [column.type for column in self._own_format.columns]
        values = list(map(convert, read.select, (column.type for column in reader.columns), wanted))
        values += [f"NULL::{duckdb_type(kind)}" for kind in wanted[len(values) :]]
        values += map(partition_value, keys, (key.type for key in self.table.partition_keys))
        return read._replace(select=tuple(values))


def columns_of(table: Table) -> list[Column]:
    """The columns that a query sees, whose types a SerDe may change."""
    own = format_of(table.storage, table.properties).columns
    return [*own, *(Column(key.name, key.type) for key in table.partition_keys)]


def partition_value(text: str, kind: HiveType) -> str:
    return convert(text if kind.is_text else f"nullif({text}, '{DEFAULT_PARTITION}')", STRING, kind)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        error.args = (f"{path}: {error}",)
        raise
    except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException) as error:
        raise QueryError(f"{path} is damaged, or not in the table's format: {error}") from None
