"""What a SQL engine provides. Splitting, binding, variables, `LOCAL` and DataFrames all sit above it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pyarrow as pa

    from workbench.hive.types import Column


@dataclass(frozen=True)
class QueryResult:
    """The rows of one statement.

    `columns` has Hive's names and types; the columns of `rows` match them by position. An ARRAY, MAP or STRUCT is
    either nested Arrow or, from HiveServer2, the JSON-like text that Hive prints.
    """

    columns: Sequence[Column]
    rows: pa.Table

    def tuples(self) -> list[tuple[Any, ...]]:
        return list(zip(*(cells.to_pylist() for cells in self.rows.columns), strict=True))


class SqlEngine(Protocol):
    """One Hive session: a current database, settings, temporary tables and added files."""

    def execute(self, statement: str) -> QueryResult | None:
        """Run one finished statement: no semicolon, comment, parameter, variable or local path is left in it.

        A message that says `line L:C`, as Hive's do (L from 1, C from 0), gets a pointer into the user's text.
        """

    def close(self) -> None:
        """End the session. Closing twice is harmless."""
