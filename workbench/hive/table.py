"""A table's name, and the handle that users get back."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from workbench import markup
from workbench.errors import UsageError, WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_NAME = 110  # Hive's metastore holds 128 characters, and a replacement's name is a little longer.


def checked_name(name: str, kind: str) -> str:
    """A database's or a table's name as Hive stores it."""
    if not (isinstance(name, str) and (found := re.fullmatch(rf"(`?)([A-Za-z0-9_]{{1,{_LONGEST_NAME}}})\1", name))):
        raise UsageError(
            f"{name!r} cannot be the name of a {kind}: use up to {_LONGEST_NAME} letters A-Z, digits and underscores."
        )
    return found[2].lower()


class TableName(NamedTuple):
    database: str
    table: str

    @staticmethod
    def parse(text: str, current_database: Callable[[], str]) -> TableName:
        if not isinstance(text, str):
            raise UsageError(f"A table's name comes first, as text. This call gave a {type(text).__name__}.")
        database, dot, table = text.rpartition(".")
        table = checked_name(table, "table")
        return TableName(checked_name(database, "database") if dot else current_database(), table)

    @property
    def sql(self) -> str:
        return f"`{self.database}`.`{self.table}`"

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"


@dataclass(frozen=True)
class Table:
    """Bind it in a query as `%(table)s`, or give it to a job or `wb.fs` as a path."""

    name: str
    database: str
    columns: dict[str, str] = field(hash=False)
    """Each column's type, as `DESCRIBE` spells it."""
    location: str
    temporary: bool
    _sql: Callable[[str], pd.DataFrame | None] = field(repr=False, compare=False)

    @property
    def full_name(self) -> TableName:
        return TableName(self.database, self.name)

    def head(self, rows: int = 5) -> pd.DataFrame:
        return self._select(f" LIMIT {int(rows)}")

    def frame(self) -> pd.DataFrame:
        """Every row."""
        return self._select("")

    def _select(self, limit: str) -> pd.DataFrame:
        frame = self._sql(f"SELECT * FROM {self.full_name.sql}{limit}")
        assert frame is not None
        return frame

    def __fspath__(self) -> str:
        return self.location

    def __str__(self) -> str:
        return str(self.full_name)

    def __repr__(self) -> str:
        schema = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        return f"<{self._kind} {self.full_name} ({schema}) at {self.location}>"

    @property
    def _kind(self) -> str:
        return "temporary table" if self.temporary else "table"

    def _repr_html_(self) -> str:
        title = f"<p>{self._kind.capitalize()} <b>{markup.text(self)}</b> at {markup.text(self.location)}</p>"
        header = [f"{name}: {kind}" for name, kind in self.columns.items()]
        try:
            first = self.head()
        except WorkbenchError as error:
            return f"{title}{markup.table(header, [])}<pre>Its rows cannot be shown: {markup.text(error)}</pre>"
        return title + markup.table(header, shown_rows(first)) + ("" if len(first) else "<p>It has no rows.</p>")


def shown_rows(frame: pd.DataFrame) -> list[tuple[object, ...]]:
    """With NULL for each kind of missing value, and no midnight after a date."""
    cells = frame.astype(object)
    for name, values in frame.select_dtypes("datetime").items():
        cells[name] = values.astype(str)
    return list(cells.where(frame.notna(), "NULL").itertuples(index=False, name=None))
