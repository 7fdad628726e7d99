"""A CSV or TSV file as typed rows, with a note on whatever was skipped, changed or left as text."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError
from workbench.hive.definition import checked_columns
from workbench.hive.loading.csv_file import CsvFile
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.rows import Chunk, Spool, converted, in_order, usable_names
from workbench.hive.loading.survey import Survey
from workbench.hive.types import Column, HiveType

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


class TextRows:
    def __init__(self, file: CsvFile, options: TextOptions, spool: Spool) -> None:
        self._file, self._options, self._spool, records = file, options, spool, file.records
        labels = list(options.names or (cell.strip() * options.has_header for cell in records.header))
        if len(labels) != len(records.header):
            raise DataError(f"Its rows have {len(records.header)} fields, and `names` has {len(labels)}.")
        names = usable_names(labels)
        self._types = {usable_names([name])[0]: HiveType.parse(kind) for name, kind in options.types.items()}
        if unknown := sorted(self._types.keys() - set(names)):
            raise DataError(f"`types` names the column {unknown[0]!r}, which it does not have.")
        self._batches = [[spool.keep(self._without_missing(cells)) for cells in batch] for batch in file.batches()]
        columns = [[batch[at] for batch in self._batches] for at in range(len(names))]
        # A separator at the end of each line makes a column with no name and no values.
        kept = [at for at, label in enumerate(labels) if label or any(c().null_count < len(c()) for c in columns[at])]
        # With few rows, threads would only wait for each other.
        each = in_order if self._batches and len(self._batches[0][0]()) > 10_000 else map
        self._surveys = list(each(lambda at: Survey(names[at], columns[at], self._types.get(names[at]), spool), kept))
        if options.has_header and options.header is None:
            self._check_header([labels[at] for at in kept])
        if self._batches:
            self._check_ends([self._batches[0][at] for at in kept])
        shown: set[object] = {
            survey.rivals[0].reading.convention for survey in self._surveys if len(survey.rivals) == 1
        }
        for survey in self._surveys:
            survey.settle(options, shown, records.delimiter)
        self.columns = checked_columns((survey.name, survey.type) for survey in self._surveys)
        self.notes = [f"Skipped a title above the header: {title[:80]!r}." for title in file.titles]
        if records.empty_rows:
            self.notes.append(f"Skipped {records.empty_rows:,} rows with no values.")
        if padded := ", ".join(repr(names[at]) for at in sorted(records.trimmed_columns)):
            self.notes.append(f"Removed spaces around the values of {padded}; trim=False (--no-trim) keeps them.")
        self.notes += [note for survey in self._surveys for note in survey.notes()]

    def batches(self) -> Iterator[list[pa.Array]]:
        for batch in range(len(self._batches)):
            yield [
                self._fitted(survey.values(batch), column)
                for survey, column in zip(self._surveys, self.columns, strict=True)
            ]

    def _without_missing(self, cells: pa.Array) -> pa.Array:
        marks = self._options.missing
        return pc.if_else(pc.is_in(cells, pa.array(marks)), None, cells) if marks else cells

    def _fitted(self, values: pa.Array, column: Column) -> pa.Array:
        if column.type.length and (pc.max(pc.utf8_length(values)).as_py() or 0) > column.type.length:
            raise DataError(f"Column {column.name!r} has values that are too long for {str(column.type).upper()}.")
        return converted(values, column) if column.name in self._types or values.type != pa.string() else values

    def _check_header(self, labels: list[str]) -> None:
        def is_typed(label: str) -> bool:
            return bool(Survey("", [lambda: pa.array([label])], None, self._spool).rivals)

        line = f"Line {self._file.header_line}"
        if not all(labels[1:]):
            raise DataError(
                f"{line} leaves some columns without a name, so it may be a title or the upper row of a header: "
                f"{self._file.records.delimiter.join(labels)[:80]!r}. Pass skip=LINES (--skip) to pass over lines "
                "above the header, or header=True (--header) to use this one."
            )
        typed = [label for survey, label in zip(self._surveys, labels, strict=True) if survey.rivals and label]
        if (typed and all(map(is_typed, typed))) or (not self._batches and any(map(is_typed, labels))):
            raise DataError(
                f"{line} looks like data, not like a header. Name the columns with names=[...] (--names), "
                "or pass header=True (--header) if it is one."
                + ' If the file has one column, under the line above, pass delimiter=";".'
                * bool(self._file.titles)
            )

    def _check_ends(self, first: list[Chunk]) -> None:
        label = next(filter(None, (chunk()[-1].as_py() for chunk in self._batches[-1])), "")
        if self._options.footer is None and _TOTAL.fullmatch(label):
            raise DataError(
                f"Its last row, {label!r}, looks like a totals row. "
                "Pass footer=1 (--footer 1) to leave it out, or footer=0 to keep it."
            )
        units = [survey.misfit[1] for survey in self._surveys if survey.misfit and survey.misfit[0] == 1]
        if self._options.units is None and units and len(first) > 1:
            filled = [survey for survey, chunk in zip(self._surveys, first, strict=True) if chunk()[0].is_valid]
            if len(units) >= min(2, len(filled)) and not any(survey.rivals for survey in filled):
                raise DataError(
                    f"The row below the header seems to give units, such as {units[0][:80]!r}. "
                    "Pass units=1 (--units 1) to leave it out, skip=1 if it is the header, or units=0 if it is data."
                )
