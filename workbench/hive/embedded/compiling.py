"""What the query compiler sees of the session: tables, views and scripts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from workbench.errors import QueryError, UnsupportedError
from workbench.hive.embedded.formats.base import Projection
from workbench.hive.embedded.formats.registry import columns_of
from workbench.hive.embedded.model import Partition, Table, View
from workbench.hive.embedded.query.context import CompiledQuery, Need, Transform
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import duckdb_type
from workbench.hive.embedded.state import ChangedMeanwhile, State
from workbench.hive.types import Column, HiveType

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SEES_BYTES = re.compile(r"\b(hex|base64|md5|sha[12]?|crc32|hash|ascii|octet_length|encode)\s*\(|\bbinary\b", re.I)
_COMPARES = re.compile(r"\b(by|distinct|join|union|intersect|except|minus|collect_set)\b|=|<>|\(\s*select\b", re.I)


@dataclass
class Scope:
    """The compiler's `Context` for one statement, or for one view within it."""

    state: State
    database: str
    types_only: bool = False
    """Read no file and run no script."""
    within_views: tuple[str, ...] = ()
    frozen_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    known: dict[str, CompiledQuery] = field(default_factory=dict)
    """The rows of each `database.name` met so far: a statement sees one state of a table, however often it names it."""
    partly_read: dict[str, int] = field(default_factory=dict)
    """The tables of which it has needed only a part, each with the catalog's version then."""
    used: list[Table] = field(default_factory=list)
    lossy: list[Table] = field(default_factory=list)
    """Those whose files are not all UTF-8."""
    garbled: set[bytes] = field(default_factory=set)
    """The cells that make them so."""

    def compile(self, text: str, into: Sequence[HiveType] | None = None, *, shown: bool = False) -> CompiledQuery:
        """`into` converts the columns as `INSERT` does, and `shown` as HiveServer2 does when it sends them."""
        from workbench.hive.embedded.query.compiler import compile_query, for_display

        rows = compile_query(text, self, into)
        if self.lossy and _SEES_BYTES.search(text):
            raise lossy_refusal("the bytes of", self.lossy[0])
        if _COMPARES.search(text) and len({cell.decode(errors="replace") for cell in self.garbled}) < len(self.garbled):
            raise lossy_refusal("telling apart the values of", self.lossy[0])
        return for_display(rows) if shown else rows

    @property
    def connection(self) -> DuckDBPyConnection:
        return self.state.duck.connection

    def setting(self, name: str) -> str | None:
        return self.state.settings.given.get(name)

    def table(self, database: str, name: str, need: Need) -> CompiledQuery | None:
        full_name = f"{database}.{name}"
        if full_name in self.within_views:
            raise QueryError(
                f"Recursive view {full_name} detected (cycle: {' -> '.join(self.within_views)} -> {full_name})."
            )
        rows = self.known.get(full_name) or self._read(database, name, need if self.state.may_prune else Need())
        if rows is None:
            return None
        if full_name not in self.partly_read:
            self.known[full_name] = rows
        return _only(rows, self.frozen_columns[full_name]) if full_name in self.frozen_columns else rows

    def transform(self, script: Transform) -> CompiledQuery:
        from workbench.hive.embedded.transform import run_transform

        return _no_rows(script.columns) if self.types_only else run_transform(self.state, script)

    def _read(self, database: str, name: str, need: Need) -> CompiledQuery | None:
        catalog, snapshot = self.state.catalog, None
        with catalog.reading():
            version = catalog.version()
            if self.partly_read.get(f"{database}.{name}", version) != version:
                raise ChangedMeanwhile
            if (table := catalog.table(database, name)) is None:
                return None
            if not (table.view or self.types_only):
                partitions = catalog.partitions(table)
                needed = self._needed(table, partitions, need)
                if need.rows is not None or len(needed) < len(partitions):
                    self.partly_read[str(table)] = version
                snapshot = self.state.scanner.snapshot(table, needed)
        self.used.append(table)
        if table.view:
            return self._expand(table, table.view)
        if snapshot is None:
            return _no_rows(columns_of(table))
        rows = snapshot.rows(need.rows)
        if snapshot.garbled:
            self.lossy.append(table)
            self.garbled |= snapshot.garbled
        return rows

    def _needed(self, table: Table, partitions: list[Partition], need: Need) -> list[Partition]:
        from workbench.hive.embedded.snapshot import partition_rows

        if len(partitions) > 1 and need.partitions and (sql := need.partitions(partition_rows(table, partitions))):
            with suppress(QueryError, UnsupportedError):  # The query may never get to the value that failed.
                return [partitions[at] for (at,) in sorted(self.state.duck.run(sql))]
        return partitions

    def _expand(self, table: Table, view: View) -> CompiledQuery:
        inner = replace(
            self,
            database=view.database,
            within_views=(*self.within_views, str(table)),
            frozen_columns=view.sources,
            used=[],
        )
        try:
            rows = inner.compile(view.query)
            if len(rows.columns) != len(table.fields):
                raise QueryError("Invalid column reference: one of its tables has lost or renamed a column")
        except (QueryError, UnsupportedError) as error:
            reason = re.sub(r"^line \d+:\d+ ", "", str(error))
            raise type(error)(f"In the definition of the view {table}: {reason}") from None
        return CompiledQuery(
            rows.sql, [Column(f.name, c.type) for f, c in zip(table.fields, rows.columns, strict=True)]
        )


def lossy_refusal(what: str, table: Table) -> UnsupportedError:
    advice = f"ALTER TABLE {table} SET SERDEPROPERTIES ('serialization.encoding'='ISO-8859-1') reads Latin-1"
    return unsupported(f"{what} {table}, whose files are not all UTF-8 ({advice})")


def project(rows: CompiledQuery, values: Sequence[str], columns: Sequence[Column]) -> CompiledQuery:
    """`values` are DuckDB expressions over the columns of `rows`, which they know as `c0`, `c1`, ..."""
    names = ", ".join(f"c{at}" for at in range(len(rows.columns)))
    return CompiledQuery(Projection(tuple(values)).over(f"({rows.sql}) AS source({names})"), columns)


def _only(rows: CompiledQuery, names: Sequence[str]) -> CompiledQuery:
    places = {column.name: at for at, column in enumerate(rows.columns)}
    if list(places) == list(names):
        return rows
    kept = [places[name] for name in names if name in places] or [0]
    return project(rows, [f"c{at}" for at in kept], [rows.columns[at] for at in kept])


def _no_rows(columns: Sequence[Column]) -> CompiledQuery:
    nulls = ", ".join(f"NULL::{duckdb_type(column.type)} AS c{at}" for at, column in enumerate(columns))
    return CompiledQuery(f"SELECT {nulls} WHERE false", columns)
