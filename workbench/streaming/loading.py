"""A job's output as a DataFrame."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.errors import DataError, LimitError, UsageError
from workbench.storage import codecs, delimited
from workbench.storage.filesystem import FileSystem
from workbench.storage.store import FileStatus

_BLOCK_BYTES = 16 * limits.MIB
_CELL_BYTES, _COLUMN_BYTES = 7, 32 * 1024
"""What Arrow and pandas need besides the text."""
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
    files = fs.data_files(path)
    _check_size(path, 0, 0, sum(file.size for file in files))
    blocks: deque[bytes] = deque()
    rows = width = size = 0
    for block in _blocks(fs, files):
        lines = pc.split_pattern(pa.array([block.removesuffix(b"\n")], pa.large_binary()), "\n").flatten()
        rows, size = rows + len(lines), size + len(block)
        width = max(width, 1 + pc.max(pc.count_substring(lines, separator)).as_py())
        _check_size(path, rows, width, size)
        blocks.append(block)
    pieces = [delimited.from_text(blocks.popleft(), separator) for _ in range(len(blocks))]
    return [
        pa.chunked_array([p[index] if index < len(p) else pa.nulls(len(p[0]), pa.large_string()) for p in pieces])
        for index in range(max(map(len, pieces), default=0))
    ]


def _check_size(path: str, rows: int, width: int, text_bytes: int) -> None:
    """Every row is filled out to the widest, so one stray line can make a small output a huge frame."""
    if rows > limits.FETCHED_ROWS or text_bytes + width * (_CELL_BYTES * rows + _COLUMN_BYTES) > limits.FETCHED_BYTES:
        widest = f" Its widest line has {width:,} fields." if width > 1000 else ""
        raise LimitError(
            f"{path} holds more than a DataFrame's limit of {limits.FETCHED_ROWS:,} rows or "
            f"{limits.FETCHED_BYTES // limits.GIB} GiB.{widest} "
            "Put a table over it with `wb.create_table`, and query that."
        )


def _blocks(fs: FileSystem, files: Sequence[FileStatus]) -> Iterator[bytes]:
    for file in files:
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
