"""What the compiler needs from the engine around it, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from workbench.hive.types import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class CompiledQuery:
    """A DuckDB `SELECT`, and Hive's names and types for its columns, matched by position.

    Each value has the DuckDB type `values.duckdb_type` gives. A CHAR is held without its padding. Names may repeat.
    """

    sql: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Transform:
    """One `TRANSFORM`, `MAP` or `REDUCE`: feed `rows` to `command` in order, and read `columns` from what it prints."""

    rows: CompiledQuery
    command: str
    columns: Sequence[Column]
    last_takes_rest: bool
    """With no `AS`, the columns are `key` and `value`, and `value` is everything after the first tab."""
    input_format: str = ""
    """The text of the `ROW FORMAT ...` clause before `USING`, if any."""
    output_format: str = ""


@dataclass(frozen=True)
class Need:
    """The part of a table that a query can do with. It gives the same answer with more."""

    rows: int | None = None
    partitions: Callable[[CompiledQuery], str | None] | None = None
    """Given each partition's number and values, makes the SQL for the numbers of those needed; None means all."""


class Context(Protocol):
    @property
    def connection(self) -> DuckDBPyConnection:
        """Where the query will run. The compiler evaluates constants and registers Python functions on it."""

    @property
    def database(self) -> str: ...

    @property
    def within_views(self) -> Sequence[str]:
        """The views whose definition this query is, or is part of."""

    def setting(self, name: str) -> str | None:
        """What `SET` gave this name in the session, if anything."""

    def table(self, database: str, name: str, need: Need) -> CompiledQuery | None:
        """The rows of a table (partition columns last) or view, if there is one. Names are lower case."""

    def transform(self, script: Transform) -> CompiledQuery:
        """Run the script, and give a query over its output."""
