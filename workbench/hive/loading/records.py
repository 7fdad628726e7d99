"""Delimited text as batches of text columns. No row is dropped, and no quote goes astray, without an error."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from workbench import limits
from workbench.errors import DataError
from workbench.hive.loading.rows import BATCH_ROWS, in_order, text_bytes

if TYPE_CHECKING:
    from _csv import Reader


class RowError(DataError):
    """`advice` names the options of `load_table` that would get past it."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


def whole_lines(text: IO[str], size: int) -> str:
    """The next `size` characters, and the rest of their last line."""
    start, end = text.read(size), text.readline(limits.RECORD_BYTES + 1)
    limits.check_record(len(start) - start.rfind("\n") - 1 + len(end), "the file")
    return start + end


@dataclass
class Records:
    """Arrow reads each block that is regular. Python's `csv` reads the others, and knows which line is at fault."""

    delimiter: str
    header: list[str]
    """Only the cells after its last name may be missing from a row."""
    line: int
    """How many lines lie before the next block."""
    quotes: bool = True
    trim: bool = True
    empty_rows: int = 0
    trimmed_columns: set[int] = field(default_factory=set)

    def batches(self, blocks: Iterator[str]) -> Iterator[list[pa.Array]]:
        """The rows that have a value, with NULL for an empty cell. Each block ends with a whole line."""
        attempts = in_order(lambda block: (block, self._read_regular(block)), blocks)
        for block, regular in attempts:
            self.line += block.count("\n") if regular else 0
            for batch in regular or self._read_irregular(itertools.chain([block], (block for block, _ in attempts))):
                columns = list(itertools.starmap(self._trimmed, enumerate(batch))) if self.trim else batch
                if all(cells.null_count for cells in columns):
                    has_value = pc.coalesce(*columns).is_valid()
                    self.empty_rows += has_value.false_count
                    columns = [cells.filter(has_value) for cells in columns]
                if len(columns[0]):
                    yield columns

    def reader(self, lines: Iterable[str], *, strict: bool) -> "Reader":
        csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.trim and self.delimiter != " ",
            strict=strict,
        )

    def _read_regular(self, block: str) -> list[list[pa.Array]]:
        data = b"\n" + block.encode()  # Or Arrow would take a byte order mark off the first cell.
        if not self.delimiter.isascii() or (self.quotes and '"' in block and not self._is_well_quoted(data)):
            return []
        names = list(map(str, range(len(self.header))))
        strings = dict.fromkeys(names, pa.string())
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=self.quotes and '"', newlines_in_values=True
                ),
                arrow_csv.ConvertOptions(column_types=strings, null_values=[""], strings_can_be_null=True),
            )
        except pa.ArrowInvalid:
            return []
        return [batch.columns for batch in table.to_batches() if len(batch)]

    def _is_well_quoted(self, data: bytes) -> bool:
        """Arrow says nothing of a quote that is never closed, or has text after it."""
        end = rf"\x{ord(self.delimiter):02x}\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{end}]*)'
        return bool(pc.match_substring_regex(data, rf"^{cell}(?:[{end}]{cell})*$").as_py())

    def _read_irregular(self, blocks: Iterator[str]) -> Iterator[list[pa.Array]]:
        rows = self._checked_rows(blocks)
        while batch := list(itertools.islice(rows, BATCH_ROWS)):
            columns = (pa.array(cells, pa.string()) for cells in zip(*batch, strict=True))
            yield [pc.if_else(pc.equal(cells, ""), None, cells) for cells in columns]

    def _checked_rows(self, blocks: Iterator[str]) -> Iterator[list[str]]:
        """Up to the first row that ends with its block."""

        def lines() -> Iterator[str]:
            for block in blocks:
                self.line += len(found := io.StringIO(block).readlines())
                yield from found

        start, width = self.line, len(self.header)
        needed = max((number for number, name in enumerate(self.header, 1) if name.strip()), default=width)
        reader, line = self.reader(lines(), strict=True), start + 1
        try:
            for cells in reader:
                if len(cells) == width:
                    yield cells
                elif "".join(cells[width:]).strip() or (len(cells) < needed and "".join(cells).strip()):
                    raise RowError(
                        f"Line {line} has {len(cells)} field{'s' * (len(cells) > 1)} separated by {self.delimiter!r}, "
                        f"not {width}: {self.delimiter.join(cells)[:80]!r}.",
                        "Put quotes around values that hold the separator, or pass another delimiter=. To leave out "
                        "notes above the header or below the data, pass skip=LINES or footer=LINES (--skip, --footer).",
                    )
                elif len(cells) > 1 or "".join(cells).strip():
                    yield (cells + [""] * width)[:width]
                if (line := start + reader.line_num + 1) > self.line:
                    return
        except csv.Error as error:
            raise RowError(
                f"A quote in the row at line {line} is not closed, or has text after it ({error}).",
                'A quote within a quoted value is written twice: "say ""hi""". '
                "If quotes are ordinary text in this file, pass quotes=False (--no-quotes).",
            ) from None

    def _trimmed(self, position: int, cells: pa.Array) -> pa.Array:
        if b" " not in text_bytes(cells) or (trimmed := pc.ascii_trim(cells, " ")).equals(cells):
            return cells
        self.trimmed_columns.add(position)
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
