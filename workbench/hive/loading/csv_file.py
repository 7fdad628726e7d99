"""A CSV or TSV file as a header and columns of text. DuckDB finds the separator and reads a regular file;
Python's `csv`, which is slower, reads the others and knows which line is at fault.
"""

from __future__ import annotations

import csv
import io
import itertools
import os
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.errors import DataError, LimitError, UsageError
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.rows import BATCH_ROWS, text_bytes
from workbench.storage import codecs

_SAMPLE_LINES = 200
_BATCH_CELLS = 2_000_000
_SNIFF = """SELECT Delimiter, len(Columns) FROM sniff_csv(?, {}, all_varchar=true, quote='"', escape='"', comment='')"""
# Strictest first: a header could pass for a title, and one bad row makes a strict sniffer see a single column.
_TOLERANCES = ("skip=0", "ignore_errors=false", "ignore_errors=true")
_STRICTLY: dict[str, Any] = {"auto_detect": False, "header": False, "strict_mode": True}


class _IrregularError(Exception):
    """The fast reader has given up."""


class CsvFile:
    def __init__(self, source: Path, folder: Path, options: TextOptions) -> None:
        self._options = options
        self._quote = '"' if options.quotes else ""
        delimiter, skip = options.delimiter, options.skip
        self._path = folder / "rows.csv"
        _copy_as_utf8(source, self._path, options.encoding)
        csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False})
        with self._open() as file:
            self._sample = list(itertools.islice(_bounded_lines(file), skip + _SAMPLE_LINES))
        self._start = skip
        if declared := re.fullmatch(r"sep=(.)\n", "".join(self._sample[skip : skip + 1])):
            delimiter, self._start = delimiter or declared[1], skip + 1
        self.delimiter = delimiter or self._sniffed_delimiter(folder / "sample.csv")
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
            raise UsageError(f"delimiter={self.delimiter!r} is not one character.")
        self.titles: list[str] = []
        self.empty_rows = 0
        self.padded_columns: set[int] = set()
        self.first_line, self.first_row, self._after_first = self._find_first_row()

    def close(self) -> None:
        self._duckdb.close()

    def read(self) -> pa.Table:
        """Every row with a value, as text, and NULL for an empty cell. The table is mapped from disk."""
        start, width = self._after_first if self._options.has_header else self.first_line - 1, len(self.first_row)
        size = min(BATCH_ROWS, _BATCH_CELLS // width + 1)
        schema = pa.schema([(f"c{number}", pa.string()) for number in range(width)])
        if not any(f'{self.delimiter} "' in line for line in self._sample):
            with suppress(duckdb.Error, _IrregularError), closing(self._fast_batches(start, schema, size)) as batches:
                return self._spooled(batches, schema)
        return self._spooled(self._careful_batches(start, size), schema)

    def _spooled(self, batches: Iterable[list[pa.Array]], schema: pa.Schema) -> pa.Table:
        self.empty_rows, self.padded_columns = 0, set()
        spool = str(self._path.with_suffix(".arrow"))
        with pa.ipc.new_file(spool, schema) as writer:
            for batch in batches:
                columns = [self._tidied(at, cells) for at, cells in enumerate(batch)]
                if all(cells.null_count for cells in columns):
                    has_value = pc.coalesce(*columns).is_valid()
                    self.empty_rows += has_value.false_count
                    columns = [cells.filter(has_value) for cells in columns]
                writer.write_batch(pa.record_batch(columns, schema=schema))
        return pa.ipc.open_file(pa.memory_map(spool)).read_all()

    def _tidied(self, position: int, cells: pa.Array) -> pa.Array:
        if (
            self._options.trim
            and b" " in text_bytes(cells)
            and not (trimmed := pc.ascii_trim(cells, " ")).equals(cells)
        ):
            self.padded_columns.add(position)
            return pc.if_else(pc.equal(trimmed, ""), None, trimmed)
        return cells

    def _fast_batches(self, start: int, schema: pa.Schema, size: int) -> Generator[list[pa.Array], None, None]:
        """DuckDB can end without a word at a quote that is never closed, so it has to reach a last row of ours."""
        columns = dict.fromkeys(schema.names, "VARCHAR")
        length, end_mark = self._path.stat().st_size, os.urandom(8).hex()
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{end_mark}{self.delimiter * (len(columns) - 1)}\n")
        try:
            rows = self._duckdb.read_csv(
                str(self._path),
                sep=self.delimiter,
                skiprows=start,
                columns=columns,
                quotechar=self._quote,
                escapechar=self._quote,
                **_STRICTLY,
            )
            for batch in rows.to_arrow_reader(size):
                if len(batch) and batch[0][-1].as_py() == end_mark:
                    yield batch[:-1].columns
                    return
                yield batch.columns
        except OSError:  # How Arrow passes on DuckDB's errors.
            raise _IrregularError from None
        finally:
            os.truncate(self._path, length)
        raise _IrregularError

    def _careful_batches(self, start: int, size: int) -> Iterator[list[pa.Array]]:
        records = (self._fitted(line, cells) for line, cells, _ in self._records(start))
        while rows := list(itertools.islice(records, size)):
            columns = (pa.array(cells, pa.string()) for cells in zip(*rows, strict=True))
            yield [pc.if_else(pc.equal(cells, ""), None, cells) for cells in columns]

    def _open(self) -> io.TextIOWrapper:
        return self._path.open(encoding="utf-8", newline="\n")

    def _sniffed_delimiter(self, sample: Path) -> str:
        lines = [line for line in self._sample[self._start :] if line.strip(" \n")]
        if not lines:
            raise DataError("It is empty.")
        sample.write_text("".join(lines), encoding="utf-8")
        for tolerance in _TOLERANCES:
            with suppress(duckdb.Error):
                ((delimiter, width),) = self._duckdb.execute(_SNIFF.format(tolerance), [str(sample)]).fetchall()
                if width > 1:
                    return str(delimiter)
        return next((delimiter for delimiter in "\t;" if delimiter in lines[0]), ",")

    def _find_first_row(self) -> tuple[int, list[str], int]:
        """Its line, its cells, and the lines up to its end. Titles, which fill one cell, are passed over."""
        with closing(self._records(self._start)) as records:
            head = [record for record in itertools.islice(records, _SAMPLE_LINES) if any(map(str.strip, record[1]))]
        if not head:
            raise DataError("It is empty.")
        widths = [len(cells) for _, cells, _ in head]
        width = max(widths, key=widths.count) if len(set(widths)) < len(widths) else max(widths)
        for line, cells, end in head:
            filled = [cell for cell in cells if cell.strip()]
            if len(filled) > 1 or (len(cells) >= width and (width <= 2 or not self._options.has_header)):
                return line, cells, end
            if re.search(r"\S[;\t]\S", filled[0]):
                raise DataError(f"Line {line} has another separator than {self.delimiter!r}. Pass delimiter= or skip=.")
            self.titles += filled
        self.titles.clear()
        return head[0]

    def _records(self, start: int) -> Generator[tuple[int, list[str], int], None, None]:
        """Each record from line `start` on, between the numbers of its first and last lines."""
        with self._open() as file:
            lines = itertools.islice(_bounded_lines(file), start, None)
            reader = csv.reader(
                lines,
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self._quote else csv.QUOTE_NONE,
                strict=True,
                skipinitialspace=self.delimiter != " ",
            )
            first = start + 1
            try:
                for cells in reader:
                    if len(cells) > 1 or "".join(cells).strip():
                        yield first, cells, start + reader.line_num
                    first = start + reader.line_num + 1
            except csv.Error as error:
                raise DataError(
                    f"A quote in the row at line {first} is not closed, or has text after it ({error}). "
                    'A quote within a quoted value is written twice: "say ""hi""". '
                    "If quotes are ordinary text in this file, pass quotes=False (--no-quotes)."
                ) from None

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        if len(cells) == (width := len(self.first_row)):
            return cells
        # Only empty cells may be missing or extra.
        needed = max(number for number, name in enumerate(self.first_row, 1) if name.strip())
        if "".join(cells[width:]).strip() or (len(cells) < needed and "".join(cells).strip()):
            raise DataError(
                f"Line {line} has {len(cells)} field{'s' * (len(cells) > 1)} separated by {self.delimiter!r}, but line "
                f"{self.first_line} has {width}: {self.delimiter.join(cells)[:80]!r}. Put quotes around values that "
                "hold the separator. If notes stand above the header, pass skip=LINES (--skip); remove any below."
            )
        return (cells + [""] * width)[:width]


def _copy_as_utf8(source: Path, target: Path, encoding: str) -> None:
    """With one kind of line end, and under a name in which DuckDB sees no pattern."""
    with source.open("rb") as raw, target.open("w", encoding="utf-8", newline="") as copy:
        try:
            text = io.TextIOWrapper(codecs.decompressed(raw, source.name.lower()), encoding)
            copy.write(text.read(1).removeprefix("\ufeff"))
            while piece := text.read(limits.MIB):
                copy.write(piece)
                if codecs.is_compressed(source.name.lower()) and copy.tell() > limits.UNPACKED_BYTES:
                    raise LimitError(f"It unpacks to more than {limits.UNPACKED_BYTES:,} bytes. Unpack it first.")
        except LookupError:
            raise UsageError(f"encoding={encoding!r} is unknown.") from None
        except UnicodeError as error:
            raise DataError(
                f"Its encoding is not {encoding}. Save it as UTF-8, or name its encoding (--encoding): Windows uses "
                'encoding="cp1252" for CSV and "utf-16" for Unicode text. A spreadsheet must be saved as CSV first.',
                detail=str(error),
            ) from None
        except (EOFError, zlib.error) as error:
            raise DataError(f"It is cut short or damaged: {error}.") from None


def _bounded_lines(file: io.TextIOWrapper) -> Iterator[str]:
    while line := file.readline(limits.RECORD_BYTES + 1):
        limits.check_record(len(line), "the file")
        yield line
