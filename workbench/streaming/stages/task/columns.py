"""Lines of text as typed columns, and back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from workbench.storage.delimited import join_lines
from workbench.streaming.stages.task.failure import Misuse, RecordFailure, brief
from workbench.streaming.stages.task.text import NULL, field

_BLOCK_BYTES = 512 * 1024
_ROWS_WRITTEN_AT_ONCE = 65_536
_EXACT_IN_A_FLOAT = 2.0**53
_STAND_IN_SEPARATORS = [bytes([code]) for code in range(14, 32)]


@dataclass(frozen=True, kw_only=True)
class Columns:
    names: list[str]
    """Of all the fields in a line. A single name stands for the whole line."""
    types: dict[str, pa.DataType]
    used: list[str]
    separator: str
    guessed: frozenset[str] = frozenset()

    def read(self, data: bytes) -> pd.DataFrame:
        table = self._read_table(data)
        # As float64, pandas' default for integers with gaps, large ones would lose digits.
        gaps = [name for name in self.used if table[name].null_count and pa.types.is_integer(table[name].type)]
        frame = table.to_pandas(use_threads=False, date_as_object=False)
        for name in gaps:
            frame[name] = table[name].to_pandas(types_mapper=lambda _: pd.Int64Dtype())
        return frame

    def _read_table(self, data: bytes) -> pa.Table:
        with suppress(pa.ArrowInvalid):
            return self._parse(data, self.types, _BLOCK_BYTES)
        # A line is bad, or very long, or has a fraction in a column that began with whole numbers.
        whole_numbers = [name for name in self.guessed if self.types[name] == pa.int64()]
        widened = self.types | dict.fromkeys(whole_numbers, pa.float64())
        try:
            table = self._parse(data, widened)
        except pa.ArrowInvalid:
            raise Misuse(self._bad_line(data.splitlines(keepends=True), widened)) from None
        texts = self._parse(data, self.types | dict.fromkeys(whole_numbers, pa.string()))
        for name in set(whole_numbers) & set(self.used):
            try:
                exact = pc.if_else(table[name].is_null(), None, texts[name]).cast(pa.int64())
            except pa.ArrowInvalid:
                if pc.any(pc.greater(pc.abs(table[name]), _EXACT_IN_A_FLOAT)).as_py():
                    raise Misuse(
                        f"The column {name!r} began with whole numbers, but has one that would lose digits. "
                        "Give it a type in `columns`: STRING to keep them, or FLOAT."
                    ) from None
                continue
            table = table.set_column(table.column_names.index(name), name, exact)
        return table

    def _parse(self, data: bytes, types: dict[str, pa.DataType], block_bytes: int | None = None) -> pa.Table:
        separator, whole_lines = self.separator.encode(), len(self.names) == 1
        if whole_lines or len(separator) > 1:
            # Arrow's separator is one byte, and there must be one.
            unused = next((byte for byte in _STAND_IN_SEPARATORS if byte not in data), _STAND_IN_SEPARATORS[0])
            data, separator = data if whole_lines else data.replace(separator, unused), unused
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=self.names, use_threads=False, block_size=block_bytes or len(data) + 1),
            csv.ParseOptions(delimiter=separator.decode(), quote_char=False, ignore_empty_lines=not whole_lines),
            csv.ConvertOptions(column_types=types, include_columns=self.used, null_values=["", NULL]),
        )
        for index, column in enumerate(table.columns):
            # Arrow's own option for this would turn empty strings into NULL too.
            if column.type in (pa.string(), pa.large_string()) and pc.any(nulls := pc.equal(column, NULL)).as_py():
                table = table.set_column(index, table.column_names[index], pc.if_else(nulls, None, column))
        return table

    def _bad_line(self, lines: list[bytes], types: dict[str, pa.DataType]) -> str:
        reason = ""
        while True:
            half = lines[: (len(lines) + 1) // 2]
            try:
                self._parse(b"".join(half), types)
                lines = lines[len(half) :]
            except pa.ArrowInvalid as error:
                lines, reason = half, str(error)
                if len(lines) <= 1:
                    break
        record = brief(lines[0].decode(errors="replace").rstrip("\n"))
        wanted = ", ".join(f"{name} {str(self.types[name]).removeprefix('large_')}" for name in self.names)
        return (
            f"The record {record} does not fit the columns ({wanted}): {reason[:200]}\n"
            'Name every field in `columns`, with types if need be: columns={"zip_code": "STRING", ...}. '
            f"Fields are parted by separator={self.separator!r}, and the input has no header line."
        )


def as_lines(frame: pd.DataFrame) -> Iterator[bytes]:
    for start in range(0, len(frame), _ROWS_WRITTEN_AT_ONCE):
        columns = []
        for name, column in frame.iloc[start : start + _ROWS_WRITTEN_AT_ONCE].items():
            try:
                columns.append(cells(column).cast(pa.large_string()).fill_null(NULL))
            except Misuse as error:
                raise RecordFailure(f"It is in the column {name!r}") from error
        yield join_lines(columns, "\t")


def cells(column: pd.Series) -> pa.Array:
    """Spelled as a function stage's values are, by Arrow wherever it spells them so too."""
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype.kind == "f":
        magnitudes = np.abs(column.to_numpy("float64", na_value=np.nan))
        if not (((magnitudes < 1e-4) & (magnitudes > 0)) | (magnitudes >= 1e10)).any():
            numbers = pc.dictionary_encode(pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks())
            distinct, texts = numbers.dictionary, numbers.dictionary.cast(pa.string())
            whole = pc.equal(pc.floor(distinct), distinct)
            return pc.if_else(whole, pc.binary_join_element_wise(texts, "0", "."), texts).take(numbers.indices)
    elif is_text(column.dtype):
        if not pc.any(pc.match_substring_regex(texts := pa.array(column), r"[\t\r\n]")).as_py():
            return texts
    elif column.dtype.kind in "bmM" or isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = pd.factorize(column)
        return pa.array([*map(field, distinct), NULL]).take(codes % (len(distinct) + 1))
    return pa.array(map(field, column), pa.string())


def is_text(dtype: Any) -> bool:
    return isinstance(dtype, pd.StringDtype) or dtype.kind == "U"
