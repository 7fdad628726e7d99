"""HiveServer2's columns and their types, as Arrow."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from TCLIService.ttypes import TStatusCode

from workbench.errors import QueryError
from workbench.hive.server.messages import query_error
from workbench.hive.server.wire import MalformedReply, Struct, to_arrow
from workbench.hive.types import Column, HiveType, decimal

# By their number in Thrift's TTypeId. Unions and timestamps with a zone stay as the text that Hive prints.
_KINDS = dict(
    enumerate(
        "BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE STRING TIMESTAMP BINARY ARRAY MAP STRUCT STRING STRING "  # noqa: SIM905
        "DECIMAL VOID DATE VARCHAR CHAR INTERVAL_YEAR_MONTH INTERVAL_DAY_TIME".split()
    )
)
SUCCESS = (TStatusCode.SUCCESS_STATUS, TStatusCode.SUCCESS_WITH_INFO_STATUS)

# Field numbers, from TCLIService.thrift.
_STATUS, _RESULTS, _COLUMNS = 1, 3, 3
_CODE, _MESSAGE = 1, 5
_VALUES, _NULLS = 1, 2
_BOOLEAN_COLUMN, _BINARY_COLUMN = 1, 8


def described_columns(schema: Any) -> list[Column]:
    """From a `TTableSchema`. It does not say what arrays, maps and structs hold."""
    columns = []
    for column in schema.columns:
        entry = column.typeDesc.types[0].primitiveEntry
        kind = _KINDS.get(entry.type, "STRING")
        qualifiers = entry.typeQualifiers.qualifiers if entry.typeQualifiers else {}
        sizes = {name: value.i32Value for name, value in qualifiers.items()}
        if kind == "DECIMAL":
            columns.append(Column(column.columnName, decimal(sizes["precision"], sizes["scale"])))
        else:
            columns.append(Column(column.columnName, HiveType(kind, length=sizes.get("characterMaximumLength", 0))))
    return columns


def row_batch(response: Struct, names: list[str]) -> pa.RecordBatch:
    """The rows of a `TFetchResultsResp` as they were sent: decimals, dates and nested values are still text."""
    try:
        if response[_STATUS][_CODE] not in SUCCESS:
            raise query_error(response[_STATUS].get(_MESSAGE, b"").decode(errors="replace"))
        return pa.record_batch([_to_array(column) for column in response[_RESULTS][_COLUMNS]], names=names)
    except (LookupError, TypeError, ValueError, AttributeError, pa.ArrowException) as error:
        raise MalformedReply(f"The rows are not in the form that was asked for: {error!r}") from None


def _to_array(column: Struct) -> pa.Array:
    ((variant, parts),) = column.items()
    values = parts[_VALUES]
    if isinstance(values, np.ndarray):
        values = to_arrow(values)
    if variant == _BOOLEAN_COLUMN:
        values = values.cast(pa.bool_())
    elif values.type == pa.large_binary() and variant != _BINARY_COLUMN:
        values = values.cast(pa.large_string())
    # One bit for each row, as in Arrow but inverted, and it may stop after the last NULL.
    if not (nulls := parts[_NULLS].rstrip(b"\0")):
        return values
    valid = ~np.frombuffer(nulls.ljust(len(values) // 8 + 1, b"\0"), np.uint8)
    return pa.Array.from_buffers(values.type, len(values), [pa.py_buffer(valid), *values.buffers()[1:]])


def typed(rows: pa.Table, columns: list[Column]) -> pa.Table:
    return pa.table([_typed(*pair) for pair in zip(rows.columns, columns, strict=True)], names=rows.column_names)


def _typed(values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    if column.type.kind == "VOID":
        return pa.nulls(len(values))
    if column.type.is_nested or column.type.is_text:
        return values
    try:
        return _timestamps(values) if column.type.kind == "TIMESTAMP" else values.cast(column.type.to_arrow())
    except pa.ArrowInvalid as error:
        raise QueryError(
            f"Column {column.name!r} has a {column.type.kind} that Python cannot hold. CAST it to STRING.",
            detail=str(error),
        ) from None


def _timestamps(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= len("2001-02-03 04:05:06.123456"):
        return texts.cast(pa.timestamp("us"))
    return texts.cast(pa.timestamp("ns"))
