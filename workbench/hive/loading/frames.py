"""A DataFrame as rows for a table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import pandas as pd
import pyarrow as pa

from workbench.errors import DataError, UsageError
from workbench.hive.loading.rows import BATCH_ROWS, Rows


@contextmanager
def frame_rows(frame: pd.DataFrame) -> Iterator[Rows]:
    """An index becomes columns, unless it only numbers the rows or repeats columns."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise UsageError(f"`write_table` takes a name and a DataFrame, and was given a {type(frame).__name__}.")
    frame = pd.DataFrame(frame)
    numbers_rows = frame.index.names == [None] and (frame.empty or pd.api.types.is_integer_dtype(frame.index))
    repeats_columns = all(name in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=numbers_rows or repeats_columns, allow_duplicates=True)
    names = ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else name for name in frame.columns]
    table = pa.table([_to_arrow(*column) for column in frame.items()], names=list(map(str, names)))
    yield Rows.from_arrow(names, table.schema, lambda: table.to_batches(BATCH_ROWS))


def _to_arrow(name: object, values: pd.Series) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
        # Arrow would cut times to dates, take numbers for microseconds, and turn text into bytes.
        if values.dtype == object and (pa.types.is_temporal(array.type) or pa.types.is_binary(array.type)):
            kinds = {datetime if kind is pd.Timestamp else kind for kind in set(map(type, values.dropna()))}
            if len(kinds) > 1:
                raise pa.ArrowInvalid(f"it mixes {' and '.join(sorted(kind.__name__ for kind in kinds))}")
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise DataError(
            f"Column {name!r} has no one type that Hive could store ({error}). Convert it, as with .astype(str)."
        ) from None
    return array
