"""From an engine's Arrow rows to the one DataFrame that both back ends give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench import limits
from workbench.errors import LimitError
from workbench.hive import nested
from workbench.hive.engine import QueryResult

if TYPE_CHECKING:
    import pandas as pd

    from workbench.hive.types import Column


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
            raise LimitError(
                f"The result has more than {passed}, the limit for one query. "
                "Add a LIMIT, aggregate it, or keep it in Hive with CREATE TABLE ... AS SELECT."
            )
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

    series = [_series(values, column) for values, column in zip(result.rows.columns, result.columns, strict=True)]
    frame = pd.DataFrame(dict(enumerate(series)), copy=False)
    frame.columns = pd.Index(column_names(result))
    return frame


def _series(values: pa.ChunkedArray, column: Column) -> pd.Series:
    import pandas as pd

    kind = values.type
    if column.type.is_nested:
        return pd.Series(nested.to_python(values), dtype=object)
    if pa.types.is_integer(kind):
        return values.cast(pa.int64()).to_pandas(types_mapper=lambda _: pd.Int64Dtype())
    if pa.types.is_boolean(kind):
        return values.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    if pa.types.is_float32(kind):
        values = _as_printed(values)
    elif pa.types.is_decimal(kind):
        values = _floats_if_exact(values)
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        values = _microseconds_if_exact(values)
    return values.to_pandas()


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
