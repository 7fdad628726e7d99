"""Rows on their way into a table, and the Hive type of each Arrow one."""

from __future__ import annotations

import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from workbench.errors import DataError
from workbench.hive import types
from workbench.hive.definition import LONGEST_COLUMN_NAME, UNUSABLE_IN_NAME, checked_columns
from workbench.hive.types import Column, HiveType
from workbench.limits import MIB

BATCH_ROWS = 32_768
_THREADS = min(8, pa.cpu_count())
_BYTES_IN_MEMORY = 64 * MIB

Item = TypeVar("Item")
Result = TypeVar("Result")
Chunk = Callable[[], pa.Array]

_PRIMITIVES = {
    "bool": types.BOOLEAN,
    "int8": types.TINYINT,
    "int16": types.SMALLINT,
    "int32": types.INT,
    "int64": types.BIGINT,
    "uint8": types.SMALLINT,
    "uint16": types.INT,
    "uint32": types.BIGINT,
    "uint64": types.decimal(20),
    "halffloat": types.FLOAT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "date32": types.DATE,
    "date64": types.DATE,
    "timestamp": types.TIMESTAMP,
    **dict.fromkeys(("null", "string", "large_string", "string_view"), types.STRING),
    **dict.fromkeys(("binary", "large_binary", "binary_view", "fixed_size_binary"), types.BINARY),
}


@dataclass(frozen=True)
class Rows:
    columns: list[Column]
    batches: Callable[[], Iterable[list[pa.Array]]]
    """Starts from the first row each time. An array has its column's Arrow type, or is text as Hive spells it."""

    @staticmethod
    def from_arrow(names: Iterable[object], schema: pa.Schema, read: Callable[[], Iterable[pa.RecordBatch]]) -> Rows:
        columns = checked_columns((name, _hive_type(f.type, name)) for name, f in zip(names, schema, strict=True))

        def batches() -> Iterator[list[pa.Array]]:
            for batch in read():
                yield [converted(values, column) for values, column in zip(batch.columns, columns, strict=True)]

        return Rows(columns, batches)


class Spool:
    """Keeps arrays in memory up to a budget, and the rest in a file that goes with the process."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._size = 0
        self._turn = threading.Lock()

    def keep(self, values: pa.Array) -> Chunk:
        with self._turn:
            self._size += values.get_total_buffer_size()
            if self._size < _BYTES_IN_MEMORY:
                return lambda: values
            start, size = self._file.tell(), self._file.write(pickle.dumps(values))
            self._file.flush()
        return lambda: pickle.loads(os.pread(self._file.fileno(), size, start))

    def close(self) -> None:
        self._file.close()


def in_order(action: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, with only a few items in memory."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(action, item))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def usable_names(header: Iterable[str]) -> list[str]:
    """As Hive names a result's columns: `_c0` for none, and `a_1` for a second `a`."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = base = (
            UNUSABLE_IN_NAME.sub("_", " ".join(cell.split())).lower()[:LONGEST_COLUMN_NAME].rstrip() or f"_c{position}"
        )
        repeats = 0
        while name in names:
            repeats += 1
            name = f"{base[: LONGEST_COLUMN_NAME - 8]}_{repeats}"
        names[name] = None
    return list(names)


def text_bytes(cells: pa.Array) -> bytes:
    """All the cells of a `string` array run together, in which a search is far faster than one in each."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return b""
    ends = memoryview(offsets).cast("B")[: 4 * (cells.offset + len(cells) + 1)].cast("i")
    return bytes(data[ends[cells.offset] : ends[-1]])


def converted(values: pa.Array, column: Column) -> pa.Array:
    """A timestamp with a zone becomes UTC."""
    try:
        return values.cast(_cast_target(values.type, column.type))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        advice = ' Round it to microseconds, as with .dt.floor("us").' if "timestamp[ns" in str(error) else ""
        raise DataError(f"Column {column.name!r} does not fit {str(column.type).upper()}: {error}.{advice}") from None


def _cast_target(source: pa.DataType, target: HiveType) -> pa.DataType:
    """Arrow matches struct fields by name, so these keep their letter case."""
    if pa.types.is_struct(source):
        return pa.struct((f.name, _cast_target(f.type, kind)) for f, kind in zip(source, target.children, strict=True))
    if pa.types.is_map(source):
        return pa.map_(*map(_cast_target, (source.key_type, source.item_type), target.children))
    if pa.types.is_nested(source):
        return pa.list_(_cast_target(source.value_type, target.children[0]))
    return target.to_arrow()


def _hive_type(kind: pa.DataType, column: object) -> HiveType:
    if pa.types.is_dictionary(kind):
        return _hive_type(kind.value_type, column)
    if pa.types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= types.MAX_PRECISION:
        return types.decimal(kind.precision, kind.scale)
    if pa.types.is_map(kind):
        return types.map_of(_hive_type(kind.key_type, column), _hive_type(kind.item_type, column))
    if pa.types.is_struct(kind) and kind.num_fields:
        if unusable := [field.name for field in kind if not (field.name.isascii() and f"_{field.name}".isidentifier())]:
            raise DataError(f"Column {column!r} has a field called {unusable[0]!r}; Hive allows A-Z, digits and '_'.")
        return types.struct_of(checked_columns((field.name, _hive_type(field.type, column)) for field in kind))
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        return types.array_of(_hive_type(kind.value_type, column))
    if primitive := _PRIMITIVES.get(str(kind).partition("[")[0]):
        return primitive
    raise DataError(f"Column {column!r} is of type {kind}, which Hive tables lack. Turn it into text or numbers.")
