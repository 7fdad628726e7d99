"""Stages that take and give DataFrames.

Between them travel pickled frames, in base64, each under the label of a bucket. All rows with one key are in the
same bucket, so Hadoop has only a few lines to sort, and a reducer's frame is made of whole buckets.
"""

import binascii
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError
from workbench.limits import MIB
from workbench.storage.delimited import to_text
from workbench.streaming.stages.task import keys
from workbench.streaming.stages.task.calls import Function
from workbench.streaming.stages.task.columns import Columns
from workbench.streaming.stages.task.failure import Misuse, RecordFailure, brief
from workbench.streaming.stages.task.objects import dumps
from workbench.streaming.stages.task.reporting import adjust_task_counter
from workbench.streaming.stages.task.steps import Step, chunks
from workbench.streaming.stages.task.text import NULL, field

_MAPPED_BYTES = 16 * MIB
_REDUCED_BYTES = 64 * MIB
_LINE_BYTES = 4 * MIB
_ROWS_WRITTEN_AT_ONCE = 250_000


@dataclass(frozen=True, kw_only=True)
class FrameMapStep(Step):
    columns: Columns
    mapper: Function | None
    combiner: Function | None
    key: list[str]
    """Empty in a map-only job."""
    buckets: list[bytes]
    """Their labels. Empty where no reducer follows, and the rows are written as text."""

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        for chunk in chunks(source, _MAPPED_BYTES):
            frame = self.columns.read(chunk)
            for role, function in [("mapper", self.mapper), ("combiner", self.combiner)]:
                if function is not None and len(frame):
                    frame = _apply(function, frame, role)
                    self._check_key(frame, role)
            if len(frame):
                yield from self._bucket_lines(frame) if self.buckets else _text(frame, self.key)

    def _check_key(self, frame: pd.DataFrame, role: str) -> None:
        if len(frame) and (missing := [name for name in self.key if name not in frame.columns]):
            raise Misuse(f"The key {missing[0]!r} is not among the columns that the {role} gave: {list(frame)}.")

    def _bucket_lines(self, frame: pd.DataFrame) -> Iterator[bytes]:
        adjust_task_counter("MAP_OUTPUT_RECORDS", len(frame))
        for label, rows in zip(self.buckets, _partition(frame, self.key, len(self.buckets)), strict=True):
            for piece in _pickles(rows):
                adjust_task_counter("MAP_OUTPUT_RECORDS", -1)
                yield label + b"\t"
                yield binascii.b2a_base64(piece)


@dataclass(frozen=True)
class FrameReduceStep(Step):
    reducer: Function

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        for pieces in _whole_buckets(source):
            frame = pd.concat(pieces, ignore_index=True)
            adjust_task_counter("REDUCE_INPUT_RECORDS", len(frame) - len(pieces))
            pieces.clear()
            yield from _text(_apply(self.reducer, frame, "reducer"), key=[])


def _apply(function: Function, frame: pd.DataFrame, role: str) -> pd.DataFrame:
    try:
        return _as_frame(function(frame), role)
    except (Exception, SystemExit) as error:
        types = ", ".join(f"{name} {dtype}" for name, dtype in frame.dtypes.items())
        first = brief(next(frame.itertuples(index=False, name=None), ()))
        raise RecordFailure(f"The {role} was given {len(frame):,} rows ({types}), the first being {first}") from error


def _as_frame(result: Any, role: str) -> pd.DataFrame:
    """A named index, such as `groupby` leaves, becomes columns."""
    if result is None:
        return pd.DataFrame()
    if isinstance(result, pd.Series):
        result = result.to_frame("value" if result.name in (None, *result.index.names) else result.name)
    if not isinstance(result, pd.DataFrame):
        raise Misuse(f"The {role} must return a DataFrame, but it gave {brief(result)}.")
    if isinstance(result.columns, pd.MultiIndex):
        result = result.set_axis(["_".join(str(part) for part in name if part != "") for name in result], axis=1)
    levels = [name for name in result.index.names if name is not None and name not in result.columns]
    return result.reset_index(levels) if levels else result


def _partition(frame: pd.DataFrame, key: list[str], buckets: int) -> Iterator[pd.DataFrame]:
    frame = frame.reset_index(drop=True)
    if buckets == 1:
        yield frame
        return
    hashes = np.zeros(len(frame), np.uint64)
    for name in key:
        hashes = hashes * np.uint64(1_000_003) + _hashes(frame[name])
    numbers = (hashes % np.uint64(buckets)).astype(np.uint16)
    ends = np.bincount(numbers, minlength=buckets).cumsum()
    for positions in np.split(numbers.argsort(kind="stable"), ends[:-1]):
        yield frame.take(positions).reset_index(drop=True)


def _hashes(column: pd.Series) -> np.ndarray:
    """Equal for equal values whatever the column's type, which may differ from one frame to the next."""
    if column.dtype.kind in "biuf":
        return pd.util.hash_array(np.nan_to_num(column.to_numpy("float64", na_value=np.nan)) + 0.0)
    codes, distinct = pd.factorize(column)
    values = distinct.to_numpy(object)
    if isinstance(distinct.dtype, pd.StringDtype):
        hashes = pd.util.hash_array(values, categorize=False)
    else:
        texts = np.array([value if isinstance(value, str) else keys.label(value) for value in values], object)
        hashes = pd.util.hash_array(texts, categorize=False)
        numeric = np.array([isinstance(value, int | float | np.number | np.bool_) for value in values], bool)
        hashes[numeric] = _hashes(pd.Series(values[numeric], dtype="float64"))
    # A missing value has the code -1.
    return np.append(hashes, _hashes(pd.Series([np.nan])))[codes]


def _pickles(frame: pd.DataFrame) -> Iterator[bytes]:
    if len(frame):
        pieces = 1 + frame.memory_usage(deep=True).sum() // _LINE_BYTES
        if pieces == 1:
            yield dumps(frame)
        else:
            # `take` copies, where a slice of Arrow strings would be pickled with all its neighbours.
            yield from (dumps(frame.take(rows)) for rows in np.array_split(range(len(frame)), pieces) if len(rows))


def _whole_buckets(source: BinaryIO) -> Iterator[list[pd.DataFrame]]:
    pieces, size = [], 0
    for _, lines in groupby((line.partition(b"\t") for line in source), lambda parts: parts[0]):
        for _, _, encoded in lines:
            pieces.append(pickle.loads(binascii.a2b_base64(encoded)))
            size += len(encoded)
        if size >= _REDUCED_BYTES:
            yield pieces
            pieces, size = [], 0
    if pieces:
        yield pieces


def _text(frame: pd.DataFrame, key: list[str]) -> Iterator[bytes]:
    """Rows as lines. With a `key`, its columns come first, for Hadoop to sort by."""
    if key:
        frame = frame[[*key, *(name for name in frame if name not in key)]]
    for start in range(0, len(frame), _ROWS_WRITTEN_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_WRITTEN_AT_ONCE]
        table = pa.table([_cells(column) for _, column in rows.items()], names=list(map(str, rows.columns)))
        try:
            yield to_text(table)
        except DataError as error:
            raise Misuse(str(error)) from None


def _cells(column: pd.Series) -> pa.Array:
    """Spelled as a function stage's values are."""
    if column.dtype.kind in "iu" or isinstance(column.dtype, pd.StringDtype):
        return pa.array(column)
    if column.dtype.kind == "f":
        numbers = pa.array(column, from_pandas=True)
        magnitudes = np.abs(column.to_numpy("float64", na_value=np.nan))
        # Outside this range Arrow and Python differ over exponents.
        if not (((magnitudes < 1e-4) & (magnitudes > 0)) | (magnitudes >= 1e10)).any():
            texts = numbers.cast(pa.string())
            return pc.if_else(pc.equal(pc.floor(numbers), numbers), pc.binary_join_element_wise(texts, "0", "."), texts)
    if column.dtype.kind == "f" or column.dtype == object:
        return pa.array(list(map(field, column)), pa.string())
    codes, distinct = pd.factorize(column)
    return pa.array([*map(field, distinct), NULL], pa.string()).take(codes % (len(distinct) + 1))
