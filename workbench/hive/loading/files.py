"""A user's CSV, TSV or Parquet file as typed rows. Whatever is skipped, changed or left as text gets a warning."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError, UsageError
from workbench.hive.definition import UNUSABLE_IN_NAME, checked_columns
from workbench.hive.loading.cells import Spelling
from workbench.hive.loading.csv_file import CsvFile, IrregularError
from workbench.hive.loading.rows import BATCH_ROWS, Rows, converted
from workbench.hive.loading.survey import ColumnSurvey, choose, without_marks
from workbench.hive.types import STRING, Column, HiveType
from workbench.storage.paths import AnyPath
from workbench.streaming.guardian import temporary_folder

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


class LoadWarning(UserWarning):
    """Something that `load_table` did which the file's owner should know."""


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    delimiter: str | None = None
    encoding: str = "utf-8"
    skip: int = 0
    """Lines above the header."""
    footer: int | None = None
    """Rows below the data."""
    header: bool | None = None
    names: Sequence[str] | None = None
    """For a file with no header, or with `header=True` in place of its own."""
    types: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    day_first: bool | None = None
    trim: bool = True

    @property
    def has_header(self) -> bool:
        return self.names is None if self.header is None else self.header


@contextmanager
def file_rows(path: AnyPath, **options: Any) -> Iterator[Rows]:
    known = [option.name for option in fields(TextOptions)]
    if unknown := sorted(options.keys() - set(known)):
        raise UsageError(f"`load_table` has no option {unknown[0]!r}. Its options are overwrite, {', '.join(known)}.")
    source, chosen = Path(path).expanduser(), TextOptions(**options)
    if chosen.decimal not in (None, ".", ",") or chosen.skip < 0 or (chosen.footer or 0) < 0:
        raise UsageError("`decimal` is '.' or ',', and `skip` and `footer` cannot be negative.")
    try:
        if _is_parquet(source):
            if chosen != TextOptions():
                raise UsageError("A Parquet file has its own names and types, and takes no options.")
            with _parquet_rows(source) as rows:
                yield rows
            return
        with temporary_folder() as folder:
            file = CsvFile(
                source,
                folder,
                encoding=chosen.encoding,
                delimiter=chosen.delimiter,
                skip=chosen.skip,
                header=chosen.has_header,
            )
            with closing(file):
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
    """Reads the file once to learn its columns, and again to convert them."""

    def __init__(self, file: CsvFile, options: TextOptions) -> None:
        self._file = file
        self._options = options
        self._labels = list(options.names or (cell.strip() * options.has_header for cell in file.first_row))
        if len(self._labels) != len(file.first_row):
            raise DataError(f"Its rows have {len(file.first_row)} fields, and `names` has {len(self._labels)}.")
        self._types = {_usable_names([name])[0]: HiveType.parse(kind) for name, kind in options.types.items()}
        self._row_count: int | None = None
        try:
            surveys = self._survey()
        except IrregularError:
            surveys = self._survey()
        spellings = choose(surveys, {"decimal": options.decimal, "day_first": options.day_first}, file.delimiter)
        if options.has_header and options.header is None:
            self._check_header(surveys, spellings)
        # A separator at the end of each line makes a column with no name and no values.
        self._kept = [(at, spellings[at]) for at, label in enumerate(self._labels) if label or surveys[at].values]
        self.columns = checked_columns(self._column(surveys[at], spelling) for at, spelling in self._kept)
        self.notes = [f"Skipped a title above the header: {title[:80]!r}." for title in file.titles]
        self.notes += [f"Skipped {self._empty_rows:,} rows with no values."] if self._empty_rows else []
        if padded := ", ".join(repr(surveys[at].name) for at in sorted(self._padded)):
            self.notes.append(f"Removed spaces around the values of {padded}; trim=False (--no-trim) keeps them.")
        self.notes += [note for at, spelling in self._kept for note in surveys[at].notes(spelling)]

    def batches(self) -> Iterator[list[pa.Array]]:
        for cells in self._cells():
            parsed = (
                spelling.parse(without_marks(cells[at])) if spelling else cells[at] for at, spelling in self._kept
            )
            yield list(map(converted, parsed, self.columns))

    def _survey(self) -> list[ColumnSurvey]:
        surveys = [ColumnSurvey(name) for name in _usable_names(self._labels)]
        if unknown := sorted(self._types.keys() - {survey.name for survey in surveys}):
            raise DataError(f"`types` names the column {unknown[0]!r}, which it does not have.")
        surveys = [replace(s, spellings=[]) if self._types.get(s.name) == STRING else s for s in surveys]
        if self._options.footer:
            self._row_count = sum(len(cells[0]) for cells in self._cells()) - self._options.footer
        last_row: list[str | None] = []
        for cells in self._cells():
            for survey, values in zip(surveys, cells, strict=True):
                survey.see(values)
            last_row = [values[-1].as_py() for values in cells]
        label = next(filter(None, last_row), "")
        if self._options.footer is None and _TOTAL.fullmatch(label):
            raise DataError(
                f"Its last row, {label!r}, looks like a totals row. "
                "Pass footer=1 (--footer 1) to leave it out, or footer=0 to keep it."
            )
        return surveys

    def _cells(self) -> Iterator[list[pa.Array]]:
        """Trimmed, with NULL for an empty cell, and without empty rows."""
        self._empty_rows = 0
        self._padded: set[int] = set()
        remaining = self._row_count
        for batch in self._file.batches():
            cells = [self._tidied(at, values) for at, values in enumerate(batch)]
            if all(values.null_count for values in cells):
                has_value = pc.coalesce(*cells).is_valid()
                self._empty_rows += has_value.false_count
                cells = [values.filter(has_value) for values in cells]
            if remaining is not None:
                cells = [values[: max(0, remaining)] for values in cells]
                remaining -= len(cells[0])
            if len(cells[0]):
                yield cells

    def _tidied(self, position: int, cells: pa.Array) -> pa.Array:
        if self._options.trim and not (trimmed := pc.ascii_trim(cells, " ")).equals(cells):
            self._padded.add(position)
            cells = trimmed
        empty = pc.equal(cells, "")
        return pc.if_else(empty, None, cells) if empty.true_count else cells

    def _check_header(self, surveys: list[ColumnSurvey], spellings: list[Spelling | None]) -> None:
        line = f"Line {self._file.first_line}"
        if any(survey.values and not label for survey, label in zip(surveys[1:], self._labels[1:], strict=True)):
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

    def _column(self, survey: ColumnSurvey, spelling: Spelling | None) -> Column:
        return Column(survey.name, self._types.get(survey.name) or (spelling.type if spelling else STRING))
