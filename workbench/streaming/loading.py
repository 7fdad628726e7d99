"""A job's output as a DataFrame."""

import re
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.errors import DataError, LimitError, UsageError
from workbench.storage import codecs, delimited
from workbench.storage.filesystem import FileSystem

_BLOCK_BYTES = 16 * limits.MIB
_TYPES = {
    "string|str|varchar|char|object": pa.large_string(),
    "tinyint|smallint|int|integer|bigint|int32|int64": pa.int64(),
    "float|double|decimal|float32|float64": pa.float64(),
    "boolean|bool": pa.bool_(),
    "date|timestamp|datetime|datetime64": pa.timestamp("us"),
}
INTEGER = r"^-?(0|[1-9][0-9]*)$"
NUMBER = r"^-?((0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|inf|nan|NaN|Infinity)$"


def read_frame(
    fs: FileSystem, path: str, columns: Sequence[str] | Mapping[str, str] | None, separator: str
) -> pd.DataFrame:
    columns = [columns] if isinstance(columns, str) else columns
    fields = _fields(fs, path, separator)
    # Hadoop ends a line that has no value with a separator.
    if len(fields) > len(columns or [None]) and not pc.any(pc.not_equal(fields[-1].fill_null(""), "")).as_py():
        fields.pop()
    names = list(range(len(fields)) if columns is None else columns)
    fields = fields or [pa.chunked_array([], pa.large_string())] * len(names)
    if len(fields) != len(names):
        first = fs.head(path, 1).rstrip("\n")[:200]
        raise UsageError(f"{len(names)} columns are named, but {path} has {len(fields)} fields. It starts {first!r}.")
    types = columns if isinstance(columns, Mapping) else {}
    typed = [
        _cast(field, name, types[name]) if name in types else _inferred(field)
        for name, field in zip(map(str, names), fields, strict=True)
    ]
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    table = pa.table(typed, names=[str(number) for number in range(len(typed))])
    return table.to_pandas(types_mapper=nullable.get).set_axis(names, axis="columns")


def _fields(fs: FileSystem, path: str, separator: str) -> list[pa.ChunkedArray]:
    pieces = []
    rows = size = 0
    for block in _blocks(fs, path):
        pieces.append(delimited.from_text(block, separator))
        rows += len(pieces[-1][0])
        size += sum(column.nbytes for column in pieces[-1])
        if rows > limits.FETCHED_ROWS or size > limits.FETCHED_BYTES:
            raise LimitError(
                f"{path} holds more than a DataFrame's limit of {limits.FETCHED_ROWS:,} rows or "
                f"{limits.FETCHED_BYTES // limits.GIB} GiB. Put a table over it with `wb.create_table`, and query that."
            )
    return [
        pa.chunked_array([p[index] if index < len(p) else pa.nulls(len(p[0]), pa.large_string()) for p in pieces])
        for index in range(max(map(len, pieces), default=0))
    ]


def _blocks(fs: FileSystem, path: str) -> Iterator[bytes]:
    for file in fs.data_files(path):
        with fs.open(file.path) as raw:
            stream = codecs.decompressed(raw, file.path)
            while block := stream.read(_BLOCK_BYTES):
                rest = stream.readline(limits.RECORD_BYTES + 1)
                limits.check_record(len(rest), file.path)
                yield block + rest


def _inferred(field: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text such as `007`, or a whole number too long for 64 bits, stays text: a number would lose some of it."""
    for pattern, number_type in ((INTEGER, pa.int64()), (NUMBER, pa.float64())):
        if pc.all(pc.match_substring_regex(field, pattern)).as_py():
            try:
                return field.cast(number_type)
            except pa.ArrowInvalid:
                break
    return field


def column_type(name: str, wanted: object) -> pa.DataType:
    """`wanted` is a Hive type, a pandas one or a Python one."""
    spelling = re.split(r"[(\[]", getattr(wanted, "__name__", str(wanted)))[0].strip().lower()
    target = next((kind for spellings, kind in _TYPES.items() if spelling in spellings.split("|")), None)
    if target is None:
        raise UsageError(f"Column {name!r}: the type is STRING, INT, FLOAT, BOOLEAN, DATE or TIMESTAMP, not {wanted}.")
    return target


def _cast(field: pa.ChunkedArray, name: str, wanted: object) -> pa.ChunkedArray:
    target = column_type(name, wanted)
    try:
        return field if target == field.type else pc.if_else(pc.equal(field, ""), None, field).cast(target)
    except pa.ArrowInvalid as error:
        raise DataError(f"Column {name!r} is not all {wanted}: {error}") from None
