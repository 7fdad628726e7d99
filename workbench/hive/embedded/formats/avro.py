"""Avro container files, with the schema that Hive derives from a table's columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import fastavro
import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive import types
from workbench.hive.embedded.formats.base import Decoded
from workbench.hive.embedded.formats.columnar import ROWS_AT_A_TIME, SelfDescribing
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import Column, HiveType

_PRIMITIVES = {
    "BOOLEAN": "boolean",
    "INT": "int",
    "BIGINT": "long",
    "FLOAT": "float",
    "DOUBLE": "double",
    "STRING": "string",
    "BINARY": "bytes",
    "VOID": "null",
}
_HIVE_TYPES = {avro: HiveType(kind) for kind, avro in _PRIMITIVES.items()} | {"enum": types.STRING}
_LOGICAL_TYPES = {"date": types.DATE, "timestamp-millis": types.TIMESTAMP}


class Avro(SelfDescribing):
    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        super().__init__([Column(name, _widened(kind)) for name, kind in columns], properties)

    def _read(self, file: BinaryIO) -> Iterator[Decoded]:
        if not fastavro.is_avro(file):  # The reader doesn't look, and takes any bytes for a header.
            raise ValueError("it does not start as an Avro file does")
        file.seek(0)
        reader = fastavro.reader(file)
        found = _hive_type(reader.writer_schema)
        record = found.to_arrow()
        declared = dict(self.columns)
        for name, kind in found.fields:
            if kind.is_numeric and name in declared and declared[name].is_text:
                raise QueryError(f"Avro found {kind} in the column {name}, expecting {declared[name]}.")
        select = self._select(pa.schema(record))
        while rows := list(itertools.islice(reader, ROWS_AT_A_TIME)):
            yield Decoded(pa.table(pa.array(rows, record).flatten(), [f"f{at}" for at in range(len(record))]), select)

    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None:
        _, schema = _avro_type(types.struct_of(self.columns), itertools.count())
        rows = (row for batch in self._typed(batches) for row in batch.to_pylist(maps_as_pydicts="lossy"))
        with file.open("wb") as stream:
            fastavro.writer(stream, schema, rows)


def _widened(kind: HiveType) -> HiveType:
    """Avro has no integer smaller than INT."""
    is_small = kind in (types.TINYINT, types.SMALLINT)
    return types.INT if is_small else replace(kind, children=tuple(map(_widened, kind.children)))


def _avro_type(kind: HiveType, numbers: Iterator[int]) -> list[Any]:
    inner = [_avro_type(child, numbers) for child in kind.children]
    schema: Any
    match kind.kind:
        case "ARRAY":
            schema = {"type": "array", "items": inner[0]}
        case "MAP" if kind.children[0] == types.STRING:
            schema = {"type": "map", "values": inner[1]}
        case "STRUCT":
            fields = [
                {"name": name, "type": item, "default": None} for name, item in zip(kind.names, inner, strict=True)
            ]
            schema = {"type": "record", "name": f"record_{next(numbers)}", "fields": fields}
        case "DECIMAL":
            schema = {"type": "bytes", "logicalType": "decimal", "precision": kind.precision, "scale": kind.scale}
        case "CHAR" | "VARCHAR":
            schema = {"type": "string", "logicalType": kind.kind.lower(), "maxLength": kind.length}
        case "DATE":
            schema = {"type": "int", "logicalType": "date"}
        case "TIMESTAMP":
            schema = {"type": "long", "logicalType": "timestamp-millis"}
        case _ if kind.kind in _PRIMITIVES:
            schema = _PRIMITIVES[kind.kind]
        case _:
            raise unsupported(f"{kind} in Avro")
    return ["null", schema]


def _hive_type(schema: Any) -> HiveType:
    match schema:
        case ["null", only] | [only, "null"]:
            return _hive_type(only)
        case {"logicalType": "decimal"}:
            return types.decimal(schema["precision"], schema.get("scale", 0))
        case {"logicalType": logical} if logical in _LOGICAL_TYPES:
            return _LOGICAL_TYPES[logical]
        case {"type": "array"}:
            return types.array_of(_hive_type(schema["items"]))
        case {"type": "map"}:
            return types.map_of(types.STRING, _hive_type(schema["values"]))
        case {"type": "record"}:
            return types.struct_of((field["name"], _hive_type(field["type"])) for field in schema["fields"])
        case {"type": str(name)} if name == "string" or "logicalType" not in schema:
            return _hive_type(name)
        case str() if schema in _HIVE_TYPES:
            return _HIVE_TYPES[schema]
    raise unsupported(f"the Avro type {schema}")
