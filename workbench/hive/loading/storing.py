"""Writes rows as a table's files: tab-separated text, which jobs read too, wherever text can hold them exactly."""

from __future__ import annotations

import os
import re
import tempfile
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import IO, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import UsageError, WorkbenchError
from workbench.hive.definition import Definition, Description, TextFormat
from workbench.hive.loading.rows import Rows, in_order, text_bytes
from workbench.hive.table import TableName
from workbench.hive.tables import Tables
from workbench.hive.types import HiveType
from workbench.limits import GIB, MIB
from workbench.storage.delimited import NULL, join_lines
from workbench.storage.filesystem import FileSystem
from workbench.storage.store import chunks


class _NotExactError(Exception):
    """This format would not give the same values back."""


def store(
    fs: FileSystem,
    tables: Tables,
    name: TableName,
    source: AbstractContextManager[Rows],
    *,
    overwrite: bool,
    owns_files: bool,
) -> Definition:
    """The old rows stay whole and readable until the new ones are."""
    with tables.holding(name) as old, tempfile.SpooledTemporaryFile(64 * MIB) as spool:
        if old and not overwrite:
            raise UsageError(f"{name} already exists. overwrite=True (--overwrite) replaces it.")
        with source as rows:
            text = _write(rows, spool)
        # A new name each time: a table that was renamed keeps its directory, and so does one that was dropped.
        prefix = f"{fs.home}/workbench/tables/{name.database}/{name.table}-"
        new = Definition(rows.columns, prefix + os.urandom(4).hex(), text, owns_files)
        if old and old.location.startswith(prefix) and _reads_alike(old, new):
            _upload(fs, spool, same := replace(new, location=old.location))
            return same
        try:
            _upload(fs, spool, new)
            if old:
                tables.replace(name, old, new, keep_files=False)
            else:
                tables.create(name, new)
        except BaseException:
            with suppress(WorkbenchError, OSError):
                if (now := tables.describe(name)) is None or now.location != new.location:
                    fs.store.delete(new.location)
            raise
        if old and re.fullmatch(re.escape(prefix) + r"\w+", old.location):
            fs.store.delete(old.location)
        return new


def _reads_alike(old: Description, new: Definition) -> bool:
    return old.differences(new) == ["location"] and old.owns_files == new.owns_files


def _upload(fs: FileSystem, spool: IO[bytes], definition: Definition) -> None:
    spool.seek(0)
    name = f"data.{'tsv' if definition.text else 'parquet'}"  # A job may replace what looks like a job's output.
    if fs.exists(definition.location) and fs.ls(definition.location) == [f"{definition.location}/{name}"]:
        # One rename, where a directory takes two, between which Hive would find no rows.
        fs.write_stream(f"{definition.location}/{name}", cast(BinaryIO, spool), overwrite=True)
        return
    with fs.replacing(definition.location) as draft:
        fs.store.create(f"{draft}/{name}", chunks(cast(BinaryIO, spool)))


def _write(rows: Rows, file: IO[bytes]) -> TextFormat | None:
    """In the plainest format that is exact."""
    if all(_suits_text(column.type) for column in rows.columns):
        for text in (TextFormat(), TextFormat(escaped=True)):
            try:
                for lines in in_order(partial(_lines, text=text), rows.batches()):
                    file.write(lines)
            except _NotExactError:
                file.seek(0)
                file.truncate()
            else:
                return text
    _write_parquet(rows, file)
    return None


def _lines(arrays: list[pa.Array], text: TextFormat) -> pa.Buffer:
    columns = [_cells(values, text) for values in arrays if len(values)]
    if sum(cells.get_total_buffer_size() for cells in columns) > GIB:
        columns = [cells.cast(pa.large_string()) for cells in columns]
    return join_lines(columns, text.delimiter)


def _suits_text(kind: HiveType) -> bool:
    item = kind.children[0] if kind.kind == "ARRAY" else kind
    return not item.is_nested and item.kind != "BINARY"


def _cells(values: pa.Array, text: TextFormat, separators: str = "\t") -> pa.Array:
    if pa.types.is_list(values.type):
        items = _cells(values.flatten(), text, separators + text.items)
        lists = pa.ListArray.from_arrays(pc.subtract(values.offsets, values.offsets[0]), items)
        cells = pc.if_else(values.is_valid(), pc.binary_join(lists, text.items), None)
        # [''] and [None] would be read as [] and NULL.
        if pc.any(pc.and_(pc.equal(values.value_lengths(), 1), pc.is_in(cells, pa.array(["", NULL])))).as_py():
            raise _NotExactError
    elif pa.types.is_string(values.type):
        cells = _escaped(values, separators) if text.escaped else _unchanged(values, separators)
    else:
        cells = values.cast(pa.string())
        if pa.types.is_floating(values.type) and not pc.all(pc.is_finite(values)).as_py():
            cells = pc.replace_substring(pc.replace_substring(cells, "inf", "Infinity"), "nan", "NaN")
    return cells.fill_null(NULL) if cells.null_count else cells


def _unchanged(values: pa.Array, separators: str) -> pa.Array:
    present = text_bytes(values)
    # Hadoop drops a byte order mark from the start of a file.
    if any(character.encode() in present for character in f"{separators}\r\n\ufeff"):
        raise _NotExactError
    if b"\\" in present and pc.equal(values, NULL).true_count:
        raise _NotExactError
    return values


def _escaped(values: pa.Array, separators: str) -> pa.Array:
    values = pc.replace_substring_regex(values, rf"[\\{separators}\x{{FEFF}}]", r"\\\0")
    return pc.replace_substring(pc.replace_substring(values, "\n", r"\n"), "\r", r"\r")


def _write_parquet(rows: Rows, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    fields = [(name, kind.to_arrow()) for name, kind in rows.columns]
    schema = pa.schema(fields)
    with pq.ParquetWriter(file, schema, store_schema=False) as writer:
        # Else Hive takes dates before 1582 for Julian ones.
        writer.add_key_value_metadata({"writer.date.proleptic": "true"})
        for arrays in rows.batches():
            renamed = [values.view(field.type) for values, field in zip(arrays, schema, strict=True)]
            writer.write_batch(pa.record_batch(renamed, schema=schema))
