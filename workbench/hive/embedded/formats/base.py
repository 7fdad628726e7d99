"""What each format provides."""

from __future__ import annotations

import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from workbench.errors import QueryError, WorkbenchError
from workbench.hive.types import Column


class Source(NamedTuple):
    """A file to read."""

    path: str
    partition: int
    held: bytes | Path
    """Its content, or where that is on disk."""

    def open(self) -> BinaryIO:
        return io.BytesIO(self.held) if isinstance(self.held, bytes) else self.held.open("rb")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Failures name the file."""
        try:
            yield
        except WorkbenchError as error:
            error.args = (f"{self.path}: {error}",)
            raise
        except MemoryError:  # Arrow's is an ArrowException too.
            raise
        except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException) as error:
            raise QueryError(f"{self.path} is damaged, or not in the table's format: {error}") from None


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
    """Some rows, and what makes the table's columns of them."""

    rows: pa.Table
    columns: Projection
    is_typed: bool = False
    """Little is left for `columns` to do, so that every query may as well do it."""
    garbled: Collection[bytes] = ()
    """Cells with bytes that are not UTF-8, which have become U+FFFD. Hive keeps those until it shows them."""
    origins: Sequence[tuple[int, int]] = ()
    """Each run of rows in turn, as its partition and its length."""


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
    def decode(self, files: Iterable[Source]) -> Iterator[Decoded]:
        """Read any files, in pieces of bounded size."""

    def encode(self, values: Sequence[str]) -> Projection:
        """What `write` takes, given a value of each type that it was set up with."""
        return Projection(tuple(values))

    @abstractmethod
    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None: ...
