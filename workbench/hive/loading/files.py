"""A user's CSV, TSV or Parquet file as typed rows. Whatever is skipped, changed or left as text gets a warning."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError, UsageError
from workbench.hive.definition import UNUSABLE_IN_NAME, checked_columns
from workbench.hive.loading.cells import Spelling
from workbench.hive.loading.csv_file import CsvFile
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.rows import BATCH_ROWS, THREADS, Rows, converted
from workbench.hive.loading.survey import ColumnSurvey, choose, without_marks
from workbench.hive.types import STRING, Column, HiveType
from workbench.storage.paths import AnyPath
from workbench.streaming.guardian import temporary_folder

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


class LoadWarning(UserWarning):
    """Something that `load_table` did which the file's owner should know."""


@contextmanager
def file_rows(path: AnyPath, **options: Any) -> Iterator[Rows]:
    known = [option.name for option in fields(TextOptions)]
    if unknown := sorted(options.keys() - set(known)):
        raise UsageError(f"`load_table` has no option {unknown[0]!r}. Its options are overwrite, {', '.join(known)}.")
    source, chosen = Path(path).expanduser(), TextOptions(**options)
    try:
        if _is_parquet(source):
            if chosen != TextOptions():
                raise UsageError("A Parquet file has its own names and types, and takes no options.")
            with _parquet_rows(source) as rows:
                yield rows
            return
        with temporary_folder() as folder, closing(CsvFile(source, folder, chosen)) as file:
            text = _TextRows(file, chosen)
            yield Rows(text.columns, text.batches)
        for note in text.notes:
            warnings.warn_explicit(note, LoadWarning, source.name, 0, module=__name__)
    except DataError as error:
        raise DataError(f"Cannot load {source}. {error}", detail=error.detail) from None


def _is_parquet(source: Path) -> bool:
    if source.suffix.lower() == ".parquet" or source.is_fifo():
        return not source.is_fifo()
    with source.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


@contextmanager
def _parquet_rows(source: Path) -> Iterator[Rows]:
    import pyarrow.parquet as pq

    try:
        with source.open("rb") as raw, pq.ParquetFile(raw) as file:
            # pandas stores an index that merely numbers the rows of a filtered frame.
            kept = [f for f in file.schema_arrow if not (f.name == "__index_level_0__" and pa.types.is_integer(f.type))]
            names = [column.name for column in kept]
            yield Rows.from_arrow(
                _usable_names(names),
                pa.schema(kept),
                lambda: (batch.select(names) for batch in file.iter_batches(BATCH_ROWS)),
            )
    except pa.ArrowException as error:
        raise DataError(f"It is not a whole Parquet file: {error}") from None


def _usable_names(header: Iterable[str]) -> list[str]:
    """As Hive names a result's columns: `_c0` for none, and `a_1` for a second `a`."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = base = UNUSABLE_IN_NAME.sub("_", " ".join(cell.split())).lower() or f"_c{position}"
        repeats = 0
        while name in names:
            repeats += 1
            name = f"{base}_{repeats}"
        names[name] = None
    return list(names)


class _TextRows:
    def __init__(self, file: CsvFile, options: TextOptions) -> None:
        self._file = file
        self._labels = list(options.names or (cell.strip() * options.has_header for cell in file.first_row))
        if len(self._labels) != len(file.first_row):
            raise DataError(f"Its rows have {len(file.first_row)} fields, and `names` has {len(self._labels)}.")
        names = _usable_names(self._labels)
        self._types = {_usable_names([name])[0]: HiveType.parse(kind) for name, kind in options.types.items()}
        if unknown := sorted(self._types.keys() - set(names)):
            raise DataError(f"`types` names the column {unknown[0]!r}, which it does not have.")
        if any(kind.is_nested or kind.kind == "BINARY" for kind in self._types.values()):
            raise UsageError("`types` takes numbers, dates, text and BOOLEAN. Split other values in a query.")
        self._table = _without_footer(file.read(), options.footer)
        self._is_filled = [cells.null_count < len(cells) for cells in self._table.columns]

        def survey(name: str, cells: pa.ChunkedArray) -> ColumnSurvey:
            return ColumnSurvey(name, cells, is_text=name in self._types and self._types[name].is_text)

        with ThreadPoolExecutor(THREADS) as pool:
            surveys = list(pool.map(survey, names, self._table.columns))
        spellings = choose(surveys, {"decimal": options.decimal, "day_first": options.day_first}, file.delimiter)
        if options.has_header and options.header is None:
            self._check_header(spellings)
        # A separator at the end of each line makes a column with no name and no values.
        self._kept = [(at, spellings[at]) for at, label in enumerate(self._labels) if label or self._is_filled[at]]
        self.columns = checked_columns(
            (names[at], self._types.get(names[at]) or (spelling.type if spelling else STRING))
            for at, spelling in self._kept
        )
        self.notes = [f"Skipped a title above the header: {title[:80]!r}." for title in file.titles]
        if file.empty_rows:
            self.notes.append(f"Skipped {file.empty_rows:,} rows with no values.")
        if padded := ", ".join(repr(names[at]) for at in sorted(file.padded_columns)):
            self.notes.append(f"Removed spaces around the values of {padded}; trim=False (--no-trim) keeps them.")
        self.notes += [note for at, spelling in self._kept for note in surveys[at].notes(spelling)]

    def batches(self) -> Iterator[list[pa.Array]]:
        for batch in self._table.to_batches():
            kept = zip(self._kept, self.columns, strict=True)
            yield [self._values(batch.column(at), spelling, column) for (at, spelling), column in kept]

    def _values(self, cells: pa.Array, spelling: Spelling | None, column: Column) -> pa.Array:
        if spelling:
            cells = spelling.convert(without_marks(cells))
        if column.name not in self._types or column.type == STRING:
            return cells
        if column.type.length and (pc.max(pc.utf8_length(cells)).as_py() or 0) > column.type.length:
            raise DataError(f"Column {column.name!r} has values that are too long for {str(column.type).upper()}.")
        return converted(cells, column)

    def _check_header(self, spellings: list[Spelling | None]) -> None:
        line = f"Line {self._file.first_line}"
        if any(filled and not label for filled, label in zip(self._is_filled[1:], self._labels[1:], strict=True)):
            raise DataError(
                f"{line} leaves some columns without a name, so it may be a title or the upper row of a header: "
                f"{self._file.delimiter.join(self._labels)[:80]!r}. Pass skip=LINES (--skip) to pass over lines above "
                "the header, or header=True (--header) to use this one."
            )
        typed = [(s, label) for s, label in zip(spellings, self._labels, strict=True) if s and label]
        if typed and all(spelling.fits(pa.array([label])) for spelling, label in typed):
            raise DataError(
                f"{line} looks like data, not like a header. Name the columns with names=[...] (--names), "
                "or pass header=True (--header) if it is one."
            )


def _without_footer(table: pa.Table, rows: int | None) -> pa.Table:
    if rows is not None:
        return table.slice(0, max(0, len(table) - rows))
    label = next(filter(None, (cells[-1].as_py() for cells in table.columns)), "") if len(table) else ""
    if _TOTAL.fullmatch(label):
        raise DataError(
            f"Its last row, {label!r}, looks like a totals row. "
            "Pass footer=1 (--footer 1) to leave it out, or footer=0 to keep it."
        )
    return table
