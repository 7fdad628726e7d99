"""A user's CSV, TSV or Parquet file as typed rows."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.errors import DataError, UsageError
from workbench.hive.loading.csv_file import CsvFile, opened
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.records import RowError
from workbench.hive.loading.rows import BATCH_ROWS, Rows, Spool, usable_names
from workbench.hive.loading.text_rows import TextRows
from workbench.storage.paths import AnyPath, local_path


class LoadWarning(UserWarning):
    """Something that `load_table` did which the file's owner should know."""


@contextmanager
def file_rows(path: AnyPath, **options: Any) -> Iterator[Rows]:
    known = [option.name for option in fields(TextOptions)]
    if unknown := sorted(options.keys() - set(known)):
        raise UsageError(f"`load_table` has no option {unknown[0]!r}. Its options are overwrite, {', '.join(known)}.")
    source, chosen = local_path(path), TextOptions(**options)
    try:
        if _is_parquet(source):
            if chosen != TextOptions():
                raise UsageError("A Parquet file has its own names and types, and takes no options.")
            with _parquet_rows(source) as rows:
                yield rows
            return
        with opened(source, chosen.encoding) as file, closing(Spool()) as spool:
            text = TextRows(CsvFile(file, chosen), chosen, spool)
            yield Rows(text.columns, text.batches)
        for note in text.notes:
            warnings.warn_explicit(note, LoadWarning, source.name, 0, module=__name__)
    except DataError as error:
        advice = f" {error.advice}" if isinstance(error, RowError) else ""
        raise DataError(f"Cannot load {source}. {error}{advice}", detail=error.detail) from None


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
                usable_names(names),
                pa.schema(kept),
                lambda: (batch.select(names) for batch in file.iter_batches(BATCH_ROWS)),
            )
    except pa.ArrowException as error:
        raise DataError(f"It is not a whole Parquet file: {error}") from None
