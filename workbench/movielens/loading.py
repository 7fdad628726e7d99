"""`load_movielens`: the files into the file system, then a database of external tables over them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import DataError, LimitError, UsageError
from workbench.hive.definition import Definition, TextFormat
from workbench.hive.table import TableName
from workbench.hive.types import Column, HiveType
from workbench.movielens import sources
from workbench.movielens.releases import RELEASES, TABLES, Layout
from workbench.progress import Advance, Progress
from workbench.storage.filesystem import FileSystem
from workbench.storage.locks import digest
from workbench.storage.paths import AnyPath, local_path

if TYPE_CHECKING:
    import pyarrow as pa

    from workbench.hive.client import Hive

NAMES = ("ml-sample", *RELEASES, "synthetic")
_SYNTHETIC_ROWS = 1_000_000
_MANIFEST = "_manifest.json"
_FILE = "data.tsv"
"""Not named like a job's output, which another job may replace."""

Manifest = dict[str, Any]


@dataclass(frozen=True)
class DataSet:
    """Where a release's tab-separated files are, and the database of the tables over them."""

    name: str
    database: str
    ratings: str
    movies: str
    users: str | None
    tags: str | None
    rows: Mapping[str, int]
    origin: str

    def __str__(self) -> str:
        tables = (f"  {table:<8}{count:>11,} rows in {getattr(self, table)}" for table, count in self.rows.items())
        return "\n".join([f"{self.name}, in the database {self.database}. {self.origin}", *tables])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def load(
    fs: FileSystem,
    hive: Hive,
    name: str,
    *,
    source: AnyPath | None,
    rows: int | None,
    owner: str | None,
    progress: Progress,
) -> DataSet:
    """`owner` goes into the database's name, where others share the metastore."""
    name = _checked_name(name, source, rows)
    rows = int(rows or _SYNTHETIC_ROWS)
    folder = _Folder(fs, f"{name}-{rows}" if name == "synthetic" else name)
    with fs.locks.exclusive(folder.path):
        if source is not None:
            folder, manifest = _load_files(folder, name, local_path(source), progress, official=False)
        elif found := folder.manifest():
            manifest = found
        else:
            folder, manifest = _load_default(folder, name, rows, progress)
        fs.locks.hold(folder.path)
        database = re.sub(r"[^a-z0-9]", "_", (f"{owner}_{folder.label}" if owner else folder.label).lower())
        paths = {table: f"{folder.path}/{table}" if table in manifest["rows"] else None for table in TABLES}
        hive.execute(f"CREATE DATABASE IF NOT EXISTS `{database}`")
        for table, path in paths.items():
            if path:
                columns = [Column(column, HiveType.parse(kind)) for column, kind in TABLES[table].items()]
                hive.define_table(TableName(database, table), Definition(columns, path, TextFormat()), overwrite=True)
    return DataSet(
        name=name,
        database=database,
        ratings=f"{folder.path}/ratings",
        movies=f"{folder.path}/movies",
        users=paths["users"],
        tags=paths["tags"],
        rows=manifest["rows"],
        origin=manifest["origin"],
    )


def _checked_name(given: str, source: AnyPath | None, rows: int | None) -> str:
    name = str(given).strip().lower().replace("_", "-")
    if name not in NAMES:
        raise UsageError(f"There is no data set {given!r}. The data sets are: {', '.join(NAMES)}.")
    if source is not None and name not in RELEASES:
        raise UsageError(f"{name} takes no source. Name the release that {source} holds: {', '.join(RELEASES)}.")
    if rows is not None and name != "synthetic":
        raise UsageError(f"Only `synthetic` takes a number of rows; {name} is loaded whole.")
    if rows is not None and not (isinstance(rows, Real) and float(rows) >= 1 and float(rows).is_integer()):
        raise UsageError(f"rows is a whole number from 1 up, not {rows!r}.")
    return name


def _load_default(folder: _Folder, name: str, rows: int, progress: Progress) -> tuple[_Folder, Manifest]:
    if name == "ml-sample":
        from workbench.movielens import sample

        return folder, folder.write(sample.tables(), "Real MovieLens ratings by GroupLens, from the R package dslabs.")
    if name == "synthetic":
        from workbench.movielens import synthetic

        with progress("generate") as advance:
            return folder, folder.write(
                synthetic.tables(rows, advance), "Synthetic data: every film and rating is made up."
            )
    from workbench.movielens.fetching import fetch

    return _load_files(folder, name, fetch(RELEASES[name], progress), progress, official=True)


def _load_files(
    folder: _Folder, name: str, source: Path, progress: Progress, *, official: bool
) -> tuple[_Folder, Manifest]:
    release = RELEASES[name]
    with sources.members(source, release) as members:
        fingerprint = " ".join(f"{table}:{member.size}:{member.crc}" for table, member in members.items())
        folder.fs.locks.release(folder.path)
        manifest = folder.manifest()
        if manifest and manifest["fingerprint"] != fingerprint and folder.fs.locks.is_held(folder.path):
            # Another session is working on other files under this name, and must go on seeing them.
            folder = _Folder(folder.fs, f"{name}-{digest(fingerprint)}")
            manifest = folder.manifest()
        if manifest and manifest["fingerprint"] == fingerprint:
            return folder, manifest
        where = "its checksummed download" if official else f"the local copy {source.resolve().name}"
        with progress("load") as advance:
            tables = {table: _batches(members[table], release.layouts[table], table, advance) for table in members}
            return folder, folder.write(tables, f"MovieLens {name} by GroupLens, from {where}.", fingerprint)


def _batches(member: sources.Member, layout: Layout, table: str, advance: Advance) -> Iterator[pa.Table]:
    from workbench.hive.loading.rows import in_order
    from workbench.movielens.normalizing import normalize
    from workbench.movielens.reading import read

    try:
        with member.open() as stream:
            for batch in in_order(lambda rows: normalize(rows, table), read(stream, layout)):
                advance(1 if stream.closed else stream.tell() / member.size)
                yield batch
    except (DataError, LimitError) as error:
        raise type(error)(f"{layout.file}: {error} Mend the file, or use GroupLens' own.") from None


@dataclass(frozen=True)
class _Folder:
    """A data set's directory, which is replaced as one."""

    fs: FileSystem
    label: str

    @property
    def path(self) -> str:
        return f"{self.fs.home}/movielens/{self.label}"

    def manifest(self) -> Manifest | None:
        """What was loaded here, unless its files have changed since."""
        try:
            manifest: Manifest = json.loads(self.fs.read_bytes(f"{self.fs.stat(self.path).path}/{_MANIFEST}"))
            intact = all(self._sizes(self.path, table) == [size] for table, size in manifest["bytes"].items())
        except FileNotFoundError:
            return None
        return manifest if intact else None

    def write(self, tables: Mapping[str, Iterable[pa.Table]], origin: str, fingerprint: str = "") -> Manifest:
        from workbench.storage.delimited import to_text

        counts = dict.fromkeys(tables, 0)

        def lines(table: str) -> Iterator[bytes]:
            for batch in tables[table]:
                counts[table] += batch.num_rows
                yield to_text(batch).to_pybytes()

        self._refuse_if_not_ours()
        with self.fs.replacing(self.path) as draft:
            for table in tables:
                self.fs.store.create(f"{draft}/{table}/{_FILE}", lines(table))
            if empty := [table for table in ("ratings", "movies") if not counts[table]]:
                raise DataError(f"The source's file of {empty[0]} is empty.")
            sizes = {table: self._sizes(draft, table)[0] for table in tables}
            manifest = {"origin": origin, "fingerprint": fingerprint, "rows": counts, "bytes": sizes}
            self.fs.store.create(f"{draft}/{_MANIFEST}", [json.dumps(manifest, indent=2).encode()])
        return manifest

    def _sizes(self, directory: str, table: str) -> list[int]:
        return [file.size for file in self.fs.data_files(f"{directory}/{table}")]

    def _refuse_if_not_ours(self) -> None:
        ours = {f"{self.path}/{_MANIFEST}", *(f"{self.path}/{table}/{_FILE}" for table in TABLES)}
        found = self.fs.walk(self.path) if self.fs.exists(self.path) else ()
        if other := next((entry.path for entry in found if not entry.is_dir and entry.path not in ours), None):
            raise DataError(f"Loading would replace {self.path}, which holds your file {other}. Move that away first.")
