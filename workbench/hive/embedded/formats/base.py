"""What each format provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from workbench.hive.types import Column


class Projection(NamedTuple):
    """DuckDB expressions over some rows."""

    select: tuple[str, ...]
    steps: tuple[str, ...] = ()
    """Further columns for `select` and later steps to use, as `expression AS name, ...`."""

    def over(self, source: str) -> str:
        for step in filter(None, self.steps):
            source = f"(SELECT *, {step} FROM {source})"
        return f"SELECT {', '.join(f'{value} AS p{at}' for at, value in enumerate(self.select))} FROM {source}"


class Decoded(NamedTuple):
    """Part of a file, and what makes the table's columns of it."""

    rows: pa.Table
    columns: Projection
    is_lossy: bool = False
    """It held bytes that are not UTF-8, which have become U+FFFD. Hive keeps those until it shows them."""


class DirectScan(NamedTuple):
    """How DuckDB can read a file by itself: `SELECT select FROM function(files, options) AS file(f0, f1, ...)`."""

    select: tuple[str, ...]
    function: str
    options: str
    width: int


class Format(ABC):
    """One SerDe, set up for a table's columns and properties."""

    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        self.columns = columns
        self.properties = properties

    def direct_scan(self, file: Path) -> DirectScan | None:
        """A scan by DuckDB's own reader, if that is sure to give Hive's values for this file."""
        return None

    @abstractmethod
    def decode(self, file: Path) -> Iterator[Decoded]:
        """Read any file, in pieces of bounded size."""

    def encode(self, values: Sequence[str]) -> Projection:
        """What `write` takes, given a value of each type that it was set up with."""
        return Projection(tuple(values))

    @abstractmethod
    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None: ...
