"""Stages that take and give DataFrames.

Between them travel pickled frames, each under the label of a bucket. All rows with one key are in the
same bucket, so Hadoop has only a few lines to sort, and a reducer's frame is made of whole buckets.
"""

import binascii
import gc
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, BinaryIO, ClassVar

import numpy as np
import pandas as pd

from workbench.limits import MIB
from workbench.streaming.stages.task import keys
from workbench.streaming.stages.task.calls import Function
from workbench.streaming.stages.task.columns import Columns, as_lines, is_text
from workbench.streaming.stages.task.failure import PAST_A_LIMIT, Misuse, RecordFailure, brief
from workbench.streaming.stages.task.objects import dumps
from workbench.streaming.stages.task.reporting import adjust_task_counter
from workbench.streaming.stages.task.steps import Step, chunks

_MAPPED_BYTES = 16 * MIB
_GATHERED_BYTES = 8 * MIB
_LINE_BYTES = 4 * MIB
_LINE_END_MASK = 0x10


class _FrameStep(Step):
    imports: ClassVar = [f"{__package__}.main", __name__, "pyarrow.pandas_compat"]


@dataclass(frozen=True, kw_only=True)
class FrameMapStep(_FrameStep):
    columns: Columns
    mapper: Function | None
    combiner: Function | None
    key: list[str]
    """Empty in a map-only job."""
    buckets: list[bytes]
    """Their labels. Empty where no reducer follows, and the rows are written as text."""

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        if not self.buckets:
            for frame in self._mapped(source):
                yield from as_lines(frame[[*self.key, *frame.columns.drop(self.key)]] if self.key else frame)
            return
        # Small results, such as sums, are gathered first: each piece of each bucket costs about a millisecond.
        for frames in _gathered(([frame], _size(frame)) for frame in self._mapped(source)):
            yield from self._bucket_lines(pd.concat(frames, ignore_index=True))

    def _mapped(self, source: BinaryIO) -> Iterator[pd.DataFrame]:
        for chunk in chunks(source, _MAPPED_BYTES):
            frame = self.columns.read(chunk)
            for role, function in [("mapper", self.mapper), ("combiner", self.combiner)]:
                if function is not None and len(frame):
                    frame = _apply(function, frame, role)
                    self._check_key(frame, role)
            if len(frame):
                yield frame

    def _check_key(self, frame: pd.DataFrame, role: str) -> None:
        if len(frame) and (missing := [name for name in self.key if name not in frame.columns]):
            raise Misuse(f"The key {missing[0]!r} is not among the columns that the {role} gave: {list(frame)}.")

    def _bucket_lines(self, frame: pd.DataFrame) -> Iterator[bytes]:
        adjust_task_counter("MAP_OUTPUT_RECORDS", len(frame))
        for label, rows in zip(self.buckets, _partition(frame, self.key, len(self.buckets)), strict=True):
            for piece in _pickles(rows):
                adjust_task_counter("MAP_OUTPUT_RECORDS", -1)
                yield from (label, b"\t", *_without_line_ends(piece), b"\n")


@dataclass(frozen=True)
class FrameReduceStep(_FrameStep):
    reducer: Function
    most_bytes: int

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        for pieces in _gathered(_buckets(source, self.most_bytes)):
            frame = pd.concat(pieces, ignore_index=True)
            adjust_task_counter("REDUCE_INPUT_RECORDS", len(frame) - len(pieces))
            pieces.clear()
            yield from as_lines(_apply(self.reducer, frame, "reducer"))
            del frame


def _apply(function: Function, frame: pd.DataFrame, role: str) -> pd.DataFrame:
    gc.collect()  # Earlier frames may be caught in cycles, and are too few to set it off themselves.
    try:
        return _as_frame(function(frame), role)
    except (Exception, SystemExit) as error:
        types = ", ".join(f"{name} {dtype}" for name, dtype in frame.dtypes.items())
        first = brief(next(frame.itertuples(index=False, name=None), ()))
        raise RecordFailure(f"The {role} was given {len(frame):,} rows ({types}), the first being {first}") from error


def _as_frame(result: Any, role: str) -> pd.DataFrame:
    """An index becomes columns, unless it only numbers the rows or repeats a column."""
    if result is None:
        return pd.DataFrame()
    if isinstance(result, pd.Series):
        result = result.to_frame("value" if result.name in (None, *result.index.names) else result.name)
    if not isinstance(result, pd.DataFrame):
        raise Misuse(f"The {role} must return a DataFrame, but it gave {brief(result)}.")
    if isinstance(result.columns, pd.MultiIndex):
        result = result.set_axis(["_".join(str(part) for part in name if part != "") for name in result], axis=1)
    levels = [level for level in range(result.index.nlevels) if _holds_data(result, level, role)]
    return result.reset_index(levels) if levels else result


def _holds_data(frame: pd.DataFrame, level: int, role: str) -> bool:
    labels = frame.index.get_level_values(level)
    if labels.name is None:
        return len(labels) > 0 and labels.inferred_type != "integer"
    if labels.name in frame.columns and not labels.equals(pd.Index(frame[labels.name])):
        raise Misuse(f"The {role} gave an index and a column that differ but are both {labels.name!r}. Rename one.")
    return labels.name not in frame.columns


def _partition(frame: pd.DataFrame, key: list[str], buckets: int) -> Iterator[pd.DataFrame]:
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
    if is_text(distinct.dtype):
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
        pieces = 1 + _size(frame) // _LINE_BYTES
        if pieces == 1:
            yield dumps(frame)
        else:
            # `take` copies, where a slice of Arrow strings would be pickled with all its neighbours.
            yield from (dumps(frame.take(rows)) for rows in np.array_split(np.arange(len(frame)), pieces) if len(rows))


def _without_line_ends(data: bytes) -> list[Any]:
    """Where the CR and LF bytes are, a tab, and the data with those changed. Base64 would take five times as long."""
    octets = np.frombuffer(data, np.uint8).copy()
    places = np.flatnonzero((octets == ord("\n")) | (octets == ord("\r"))).astype("<u4")
    octets[places] ^= _LINE_END_MASK
    return [binascii.b2a_base64(places.data, newline=False), b"\t", octets.data]


def _restored(line: bytes) -> pd.DataFrame:
    start = line.index(b"\t") + 1
    end = line.index(b"\t", start)
    octets = np.frombuffer(line, np.uint8)[end + 1 :].copy()
    octets[np.frombuffer(binascii.a2b_base64(line[start:end]), "<u4")] ^= _LINE_END_MASK
    return pickle.loads(octets.data)


def _buckets(source: BinaryIO, most_bytes: int) -> Iterator[tuple[list[pd.DataFrame], int]]:
    for _, lines in groupby(source, lambda line: line[: line.index(b"\t")]):
        frames, size = [], 0
        for line in lines:
            frames.append(_restored(line))
            if (size := size + len(line)) > most_bytes:
                raise Misuse(
                    f"{PAST_A_LIMIT} of {most_bytes // MIB:,} MiB for the rows that a frame reducer gets at once. "
                    "If one key has that many, shrink them with a combiner, or use `wb.stream`, whose reducers read "
                    "a key's values from disk. Otherwise use more reducers."
                )
        yield frames, size


def _gathered(batches: Iterable[tuple[list[pd.DataFrame], int]]) -> Iterator[list[pd.DataFrame]]:
    """Takes frames with their size in bytes, and keeps those that came together together. Empties each list."""
    gathered, total = [], 0
    for frames, size in batches:
        gathered += frames
        frames.clear()
        total += size
        if total >= _GATHERED_BYTES:
            yield gathered
            gathered, total = [], 0
    if gathered:
        yield gathered


def _size(frame: pd.DataFrame) -> int:
    return int(frame.memory_usage(deep=True).sum())
