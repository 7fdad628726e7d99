"""The layout of a user's CSV or TSV file: its separator, and which lines are the header and the data."""

import io
import itertools
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from workbench import limits
from workbench.errors import DataError, LimitError
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.records import Records, whole_lines
from workbench.storage import codecs
from workbench.storage.store import chunks

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 50
_SNIFF = """SELECT Delimiter, len(Columns) FROM sniff_csv(?, {}, all_varchar=true, quote='"', escape='"', comment='')"""
# Strictest first: a header could pass for a title, and one bad row makes a strict sniffer see a single column.
_TOLERANCES = ("skip=0", "ignore_errors=false", "ignore_errors=true")


@contextmanager
def opened(source: Path, encoding: str) -> Iterator[IO[str]]:
    name = source.name.lower()
    with source.open("rb") as raw:
        try:
            if codecs.is_compressed(name):
                sizes = itertools.accumulate(map(len, chunks(codecs.decompressed(raw, name))))
                if any(size > limits.UNPACKED_BYTES for size in sizes):
                    raise LimitError(f"{source} unpacks to more than {limits.UNPACKED_BYTES:,} bytes. Unpack it first.")
        except (EOFError, OSError, zlib.error) as error:
            raise DataError(f"It is cut short, or not compressed as its name says: {error}.") from None
    with source.open("rb") as raw:
        try:
            yield io.TextIOWrapper(codecs.decompressed(raw, name), encoding)
        except UnicodeError as error:
            raise DataError(
                f"Its encoding is not {encoding}. Save it as UTF-8, or name its encoding (--encoding): Windows uses "
                'encoding="cp1252" for CSV and "utf-16" for Unicode text. Save a spreadsheet as CSV, and unpack a zip.',
                detail=str(error),
            ) from None


class CsvFile:
    def __init__(self, text: IO[str], options: TextOptions) -> None:
        self._text, self._options = text, options
        skip, delimiter = options.skip or 0, options.delimiter
        sample = ""
        for line in itertools.islice(iter(lambda: whole_lines(text, 0), ""), skip, skip + _SAMPLE_LINES):
            if len(sample := sample + line) > limits.MIB:
                break
        sample = sample.removeprefix("\ufeff")
        if 3 * sample.count("\0") > len(sample):
            raise UnicodeError("It is full of NUL characters.")
        if declared := re.match(r"sep=(.)\n", sample):
            skip, delimiter, sample = skip + 1, delimiter or declared[1], sample[declared.end() :]
        lines = io.StringIO(sample).readlines()
        self.records = Records(delimiter or _separator(lines), [], skip, options.quotes, options.trim)
        self.titles: list[str] = []
        rows = self._rows_from_header(lines)
        before, self.records.header, _ = rows[0]
        self.header_line = skip + before + 1
        done = rows[: 1 + (options.units or 0)][-1][2] if options.has_header else before
        self.records.line += done
        self._rest = "".join(lines[done:])

    def batches(self) -> Iterator[list[pa.Array]]:
        return self.records.batches(self._without_footer(self._blocks()) if self._options.footer else self._blocks())

    def _blocks(self) -> Iterator[str]:
        # Each column of each batch has a fixed cost, so a wide file needs larger blocks.
        size, block = min(limits.MIB + 16_384 * len(self.records.header), 16 * limits.MIB), self._rest
        while block := block + whole_lines(self._text, size):
            # Arrow is quicker than Python, but cannot read a block that ends within quotes.
            quotes, end = block.count('"') * self._options.quotes, ""
            while quotes % 2 and len(end) < size // 16 and (line := whole_lines(self._text, 0)):
                quotes, end = quotes + line.count('"'), end + line
            yield block + end
            block = ""

    def _rows_from_header(self, lines: list[str]) -> list[tuple[int, list[str], int]]:
        """Each one's cells, between the numbers of lines before it and up to its end. A title fills only one cell."""
        reader, rows, before = self.records.reader(lines, strict=False), [], 0
        for cells in reader:
            if "".join(cells).strip():
                rows.append((before, cells, reader.line_num))
            before = reader.line_num
        if not rows:
            raise DataError("It is empty.")
        widths = [len(cells) for _, cells, _ in rows]
        width = max(widths, key=widths.count) if len(set(widths)) < len(widths) else max(widths)
        for at, (before, cells, _) in enumerate(rows):
            filled = [cell for cell in cells if cell.strip()]
            if len(filled) > 1 or (len(cells) >= width and (width <= 2 or not self._options.has_header)):
                return rows[at:]
            if re.search(r"\S[;\t]\S", filled[0]):
                raise DataError(
                    f"Line {self.records.line + before + 1} has another separator than {self.records.delimiter!r}. "
                    "Pass delimiter= (--delimiter) or skip=LINES (--skip)."
                )
            self.titles += filled
        self.titles.clear()
        return rows

    def _without_footer(self, blocks: Iterator[str]) -> Iterator[str]:
        held: list[str] = []
        for block in blocks:
            lines = held + io.StringIO(block).readlines()
            filled = [at for at, line in enumerate(lines) if line.strip(f'{self.records.delimiter}" \n')]
            cut = min(filled[-(self._options.footer or 0) :], default=len(lines))
            held = lines[cut:]
            yield "".join(lines[:cut])


def _separator(lines: list[str]) -> str:
    """DuckDB's sniffer decides, unless there is no choice."""
    lines = [line for line in lines if line.strip(" \n")]
    present = [separator for separator in _SEPARATORS if any(separator in line for line in lines)]
    on_each_line = [separator for separator in present if all(separator in line for line in lines)]
    if not present or len(on_each_line) == 1:
        return (on_each_line or _SEPARATORS)[0]
    import duckdb

    with duckdb.connect() as sniffer, tempfile.NamedTemporaryFile(buffering=0) as sample:
        sample.write("".join(lines).encode())
        for tolerance in _TOLERANCES:
            with suppress(duckdb.Error):
                ((delimiter, width),) = sniffer.execute(_SNIFF.format(tolerance), [sample.name]).fetchall()
                if width > 1:
                    return str(delimiter)
    return next((separator for separator in "\t;" if separator in lines[len(lines) // 2]), ",")
