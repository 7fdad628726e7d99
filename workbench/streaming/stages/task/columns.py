"""Reading a frame job's input lines into typed columns."""

import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from workbench.streaming.stages.task.failure import Misuse, brief
from workbench.streaming.stages.task.text import NULL


@dataclass(frozen=True, kw_only=True)
class Columns:
    names: list[str]
    """Of all the fields in a line. A single name stands for the whole line."""
    types: dict[str, pa.DataType]
    """Of the columns to read. While they are being guessed, some are missing."""
    used: list[str]
    separator: str
    guessed: frozenset[str] = frozenset()

    def read(self, data: bytes) -> pd.DataFrame:
        table = self.read_table(data)
        # As float64, pandas' default for integers with gaps, large ones would lose digits.
        gaps = [name for name in self.used if table[name].null_count and pa.types.is_integer(table[name].type)]
        frame = table.to_pandas(split_blocks=False, use_threads=False, date_as_object=False)
        for name in gaps:
            frame[name] = table[name].to_pandas(types_mapper=lambda _: pd.Int64Dtype())
        return frame

    def read_table(self, data: bytes) -> pa.Table:
        whole_numbers = [name for name in self.guessed if self.types[name] == pa.int64()]
        try:
            return self._parse(data, self.types)
        except pa.ArrowInvalid:
            pass
        # Either a line is bad, or fractions have turned up in a column that began with whole numbers.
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
                continue
            table = table.set_column(table.column_names.index(name), name, exact)
        return table

    def _parse(self, data: bytes, types: dict[str, pa.DataType]) -> pa.Table:
        separator = self.separator
        if len(self.names) == 1:
            separator = "\x1f"
        elif len(separator.encode()) > 1:
            data, separator = data.replace(separator.encode(), b"\x1f"), "\x1f"
        table = csv.read_csv(
            pa.BufferReader(data) if data.strip(b"\n") else io.BytesIO(b"\n"),
            csv.ReadOptions(column_names=self.names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=separator, quote_char=False),
            csv.ConvertOptions(
                column_types=types, include_columns=self.used, null_values=["", NULL], timestamp_parsers=[]
            ),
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
                if len(lines) == 1:
                    break
        record = brief(lines[0].decode(errors="replace").rstrip("\n"))
        wanted = ", ".join(f"{name} {self.types.get(name, '')}".strip() for name in self.names)
        return (
            f"The record {record} does not fit the columns ({wanted}): {reason[:200]}\n"
            'Name every field in `columns`, with types if need be: columns={"zip_code": "STRING", ...}. '
            f"Fields are parted by separator={self.separator!r}, and the input has no header line."
        )
