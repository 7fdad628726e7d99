"""From an engine's Arrow rows to the one DataFrame that both back ends give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench import limits
from workbench.errors import LimitError
from workbench.hive.engine import QueryResult

if TYPE_CHECKING:
    import pandas as pd

    from workbench.hive.types import Column

SMALLER_RESULT = "Add a LIMIT, aggregate it, or keep it in Hive with CREATE TABLE ... AS SELECT."


def collect(columns: Sequence[Column], batches: Iterable[pa.RecordBatch]) -> QueryResult:
    """Gather a result as it arrives, and stop as soon as it is too large to hold."""
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows += batch.num_rows
        size += batch.nbytes
        if rows > limits.FETCHED_ROWS or size > limits.FETCHED_BYTES:
            passed = (
                f"{limits.FETCHED_ROWS:,} rows" if rows > limits.FETCHED_ROWS else f"{limits.FETCHED_BYTES:,} bytes"
            )
            raise LimitError(f"The result has more than {passed}, the limit for one query. {SMALLER_RESULT}")
        kept.append(batch)
    if kept:
        return QueryResult(columns, pa.Table.from_batches(kept))
    empty = [pa.array([], column.type.to_arrow()) for column in columns]
    return QueryResult(columns, pa.table(empty, names=[column.name for column in columns]))


def column_names(result: QueryResult) -> list[str]:
    """Hive's names, without the `table.` that it may put first unless that tells two of them apart."""
    short = [column.name.rpartition(".")[2] for column in result.columns]
    uses = Counter(short)
    return [name if uses[name] == 1 else column.name for name, column in zip(short, result.columns, strict=True)]


def to_frame(result: QueryResult) -> pd.DataFrame:
    import pandas as pd

    from workbench.hive import nested

    pairs = list(zip(result.rows.columns, result.columns, strict=True))
    flat = [pa.nulls(len(values)) if column.type.is_nested else _for_pandas(values) for values, column in pairs]
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = pa.table(flat, names=list(map(str, range(len(flat))))).to_pandas(types_mapper=nullable.get)
    for position, (values, column) in enumerate(pairs):
        if column.type.is_nested:
            frame.isetitem(position, pd.Series(nested.to_python(values), dtype=object))
    frame.columns = pd.Index(column_names(result))
    return frame


def _for_pandas(values: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = values.type
    if pa.types.is_integer(kind):
        return values.cast(pa.int64())
    if pa.types.is_float32(kind):
        return _as_printed(values)
    if pa.types.is_decimal(kind):
        return _floats_if_exact(values)
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return _microseconds_if_exact(values)
    return values


def _as_printed(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Through the digits, so that the FLOAT 3.88 is 3.88 and not 3.880000114440918."""
    return values.cast(pa.string()).cast(pa.float64())


def _floats_if_exact(values: pa.ChunkedArray) -> pa.ChunkedArray:
    floats = _as_printed(values)
    if values.type.precision <= 15:
        return floats
    try:
        return floats if floats.cast(pa.string()).cast(values.type).equals(values) else values
    except pa.ArrowInvalid:
        return values


def _microseconds_if_exact(values: pa.ChunkedArray) -> Any:
    try:
        return values.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return values
