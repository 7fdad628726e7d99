"""Parquet and ORC."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Format, Projection, Source
from workbench.hive.embedded.formats.conforming import conform, hive_type
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import VOID, Column

ROWS_AT_A_TIME = 1 << 17


class SelfDescribing(Format):
    """A format whose files name their columns and types."""

    def decode(self, files: Iterable[Source]) -> Iterator[Decoded]:
        for file in files:
            with file.blamed(), file.open() as stream:
                for piece in self._read(stream):
                    yield piece._replace(origins=[(file.partition, len(piece.rows))])

    @abstractmethod
    def _read(self, file: BinaryIO) -> Iterator[Decoded]: ...

    def _select(self, schema: pa.Schema, *, by_position: bool = False) -> Projection:
        return _conformed(tuple(schema), tuple(self.columns), by_position)

    def _schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type.to_arrow()) for column in self.columns])

    def _typed(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        schema = self._schema()
        return (batch.rename_columns(schema.names).cast(schema) for batch in batches)

    def _choice(self, name: str, default: str, choices: dict[str, str]) -> str:
        chosen = self.properties.get(name, default).upper()
        if chosen == "LZO":
            raise unsupported("LZO compression")
        if chosen not in choices:
            raise QueryError(f"{name} is one of {', '.join(choices)}, not {chosen}.")
        return choices[chosen]


class Parquet(SelfDescribing):
    def direct_scan(self, file: Path) -> DirectScan | None:
        import pyarrow.parquet as pq

        with pq.ParquetFile(file) as source:
            schema = source.schema_arrow
        if "timestamp[ns" in str(schema):  # DuckDB would drop the nanoseconds unseen.
            return None
        return DirectScan(self._matched(schema).select, "read_parquet", "hive_partitioning=false", len(schema))

    def _read(self, file: BinaryIO) -> Iterator[Decoded]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as source:
            select = self._matched(source.schema_arrow)
            for batch in source.iter_batches(ROWS_AT_A_TIME):
                yield Decoded(_in_microseconds(batch), select)

    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None:
        import pyarrow.parquet as pq

        codecs = {"UNCOMPRESSED": "none", "SNAPPY": "snappy", "GZIP": "gzip", "ZSTD": "zstd", "LZ4": "lz4"}
        compression = self._choice("parquet.compression", "UNCOMPRESSED", codecs)
        with pq.ParquetWriter(file, self._schema(), compression=compression, store_schema=False) as writer:
            for batch in self._typed(batches):
                writer.write_batch(batch)

    def _matched(self, schema: pa.Schema) -> Projection:
        by_position = self.properties.get("parquet.column.index.access", "").lower() == "true"
        return self._select(schema, by_position=by_position)


class Orc(SelfDescribing):
    def _read(self, file: BinaryIO) -> Iterator[Decoded]:
        from pyarrow import orc

        source = orc.ORCFile(file)
        select = self._select(source.schema, by_position=True)
        for stripe in range(source.nstripes):
            yield Decoded(_in_microseconds(source.read_stripe(stripe)), select)

    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None:
        from pyarrow import orc

        codecs = {"NONE": "uncompressed", "ZLIB": "zlib", "SNAPPY": "snappy", "LZ4": "lz4", "ZSTD": "zstd"}
        with orc.ORCWriter(str(file), compression=self._choice("orc.compress", "ZLIB", codecs)) as writer:
            writer.write(self._schema().empty_table())
            for batch in self._typed(batches):
                writer.write(pa.Table.from_batches([batch]))


@lru_cache
def _conformed(found: Sequence[pa.Field], wanted: Sequence[Column], by_position: bool) -> Projection:
    places = {field.name.lower(): at for at, field in enumerate(found)}
    select = []
    for position, column in enumerate(wanted):
        at = position if by_position else places.get(column.name, len(found))
        select.append(conform(f"f{at}", hive_type(found[at].type) if at < len(found) else VOID, column.type))
    return Projection(tuple(select))


def _in_microseconds(batch: pa.RecordBatch) -> pa.Table:
    columns = batch.columns
    for at, column in enumerate(columns):
        if pa.types.is_timestamp(column.type):
            try:
                columns[at] = column.cast(pa.timestamp("us"))
            except pa.ArrowInvalid:
                raise unsupported("nanoseconds") from None
    return pa.table(columns, [f"f{at}" for at in range(len(columns))])
