"""The fast way to read delimited text.

Hive and other readers disagree on odd cells (`3.9` as an INT, ` 7`) and odd lines (blank, ragged, bad UTF-8), but most
text has none. One pass of a regular expression proves that, and then a typed reader can have it: DuckDB's for a whole
file, or Arrow's for a block in memory.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import pyarrow as pa

from workbench.hive.embedded.formats.base import Decoded, DirectScan, Projection
from workbench.hive.embedded.formats.cells import WIDE
from workbench.hive.embedded.formats.lines import BLOCK_BYTES, LineFormat, one_value
from workbench.hive.embedded.query.values import duckdb_type, quote
from workbench.hive.types import STRING, HiveType
from workbench.limits import MIB
from workbench.storage.codecs import is_compressed

_LONGEST_LINE = MIB
_MOST_EXTRA_CELLS = 1000
_DATE = (
    r"(?:[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    r"|(?:(?:19|20)(?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
)
_FLOATING = r"-?\d{1,18}(?:\.\d+)?(?:[eE][-+]?[01]?\d)?"
_AGREED_SPELLINGS = {
    "TINYINT": r"-?(?:\d\d?|1[01]\d|12[0-7])",
    "SMALLINT": r"-?(?:\d{1,4}|[12]\d{4})",
    "INT": r"-?(?:\d{1,9}|1\d{9}|20\d{8})",
    "BIGINT": r"-?\d{1,18}",
    "FLOAT": _FLOATING,
    "DOUBLE": _FLOATING,
    "BOOLEAN": "(?:true|True|TRUE|false|False|FALSE)",
    "DATE": _DATE,
    "TIMESTAMP": _DATE + r" (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?",
}


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    null: str
    """A cell that means NULL. A line break stands for none."""
    convert: Callable[[str, HiveType], str]
    """Hive's conversion of a text cell, for the columns that are read as text."""
    quote: str = ""
    escape: str = ""
    drops_extra_cells: bool = True


def literal(text: str) -> str:
    """A regular expression for exactly these bytes."""
    return "".join(rf"\x{byte:02x}" for byte in text.encode())


def plain_scan(file: Path, table: LineFormat, dialect: Dialect) -> DirectScan | None:
    if is_compressed(file.name) or table.footer_lines or not (shape := _measure(file, table.header_lines)):
        return None
    first_line, cuts = shape
    newline = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    for layout in _layouts(first_line, table, dialect):
        if _all_blocks_match(file, cuts, layout.pattern(newline), newline, table.encoding):
            return layout.scan(newline, table.header_lines)
    return None


def plain_parse(text: bytes, table: LineFormat, dialect: Dialect) -> Decoded | None:
    if text.startswith(codecs.BOM_UTF8):  # Arrow would drop it.
        return None
    for layout in _layouts(text[: text.index(b"\n")], table, dialect):
        if _matches(text, layout.pattern("\n", cells_are_counted=True)):
            return layout.parse(text)
    return None


def _layouts(first_line: bytes, table: LineFormat, dialect: Dialect) -> Iterator[_Layout]:
    """What text that starts with this line may prove to be, best first."""
    marks = dialect.delimiter + dialect.quote + dialect.escape
    if len(dialect.delimiter) > 1 or not marks.isascii() or set(marks) & set("\n\r\0"):
        return
    unquoted = first_line.split(dialect.quote.encode())[::2] if dialect.quote else [first_line]
    width = 1 + sum(piece.count(dialect.delimiter.encode()) for piece in unquoted)
    types = [column.type for column in table.columns]
    if width > len(types) + (_MOST_EXTRA_CELLS if dialect.drops_extra_cells else 0):
        return
    spellings = [_agreed_spelling(kind, dialect.delimiter) for kind in types[:width]]
    spellings += [""] * (width - len(spellings))
    if any(spellings) and _is_unlike_a_value(dialect.null):
        # DuckDB takes one spelling of NULL. An empty cell is NULL too, in the columns that it converts.
        yield from (_Layout(dialect, types, spellings, null) for null in dict.fromkeys([dialect.null, ""]))
    if sum(map(bool, spellings)) <= WIDE:
        yield _Layout(dialect, types, [""] * width, "")


@dataclass(frozen=True)
class _Layout:
    dialect: Dialect
    types: Sequence[HiveType]
    spellings: Sequence[str]
    """For each cell of a line, what it must match for the reader to convert it; empty for a cell read as text."""
    null: str
    """In the cells that the reader converts."""

    def pattern(self, newline: str, *, cells_are_counted: bool = False) -> str:
        """If the reader counts each line's cells, a long run of like ones need not be: that keeps the pattern fast."""
        dialect, delimiter = self.dialect, literal(self.dialect.delimiter)
        # The readers skip blank lines.
        repeat = "*" if len(self.spellings) > 1 else "+"
        text = rf"[^\r\n{literal(dialect.delimiter + dialect.quote + dialect.escape)}]{repeat}"
        if mark := literal(dialect.quote):
            text = rf"(?:{text}|{mark}(?:[^\r\n{mark}{literal(dialect.escape)}]|{mark}{mark})*{mark})"
        or_null = f"|{literal(self.null)}" if self.null or repeat == "*" else ""
        cells = (f"(?:{spelling}{or_null})" if spelling else text for spelling in self.spellings)
        runs = [list(run) for _, run in groupby(cells)]
        if cells_are_counted and len(longest := max(runs, key=len)) > WIDE:
            longest[:] = [f"(?:{longest[0]}{delimiter})+{longest[0]}"]
        return rf"\A(?:{delimiter.join(cell for run in runs for cell in run)}{literal(newline)})*\z"

    def parse(self, text: bytes) -> Decoded | None:
        from pyarrow import csv

        types = {
            f"f{at}": self.types[at].to_arrow() if typed else pa.string() for at, typed in enumerate(self.spellings)
        }
        try:
            rows = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(column_names=list(types), block_size=max(MIB, len(text) // 2 + 1)),
                csv.ParseOptions(delimiter=self.dialect.delimiter, quote_char=self.dialect.quote or False),
                csv.ConvertOptions(column_types=types, null_values=[self.null], check_utf8=False),
            )
        except pa.ArrowInvalid:  # A line has too few cells or too many, or is very long.
            return None
        is_typed = all(typed or kind == STRING for typed, kind in zip(self.spellings, self.types, strict=False))
        return Decoded(rows, Projection(self._select()), is_typed)

    def scan(self, newline: str, header_lines: int) -> DirectScan:
        read_as = [duckdb_type(self.types[at]) if typed else "VARCHAR" for at, typed in enumerate(self.spellings)]
        options = {
            "columns": "{" + ", ".join(f"f{at}: {quote(kind)}" for at, kind in enumerate(read_as)) + "}",
            "delim": quote(self.dialect.delimiter),
            "quote": quote(self.dialect.quote),
            "escape": quote(self.dialect.quote),
            "new_line": r"'\r\n'" if newline == "\r\n" else r"'\n'",
            "nullstr": quote(self.null),
            "skip": str(header_lines),
            "max_line_size": str(BLOCK_BYTES + 2 * _LONGEST_LINE),
            "buffer_size": str(4 * BLOCK_BYTES),
            "header": "false",
            "auto_detect": "false",
            "hive_partitioning": "false",
            "compression": "'none'",
        }
        as_text = [f"'f{at}'" for at, spelling in enumerate(self.spellings) if not spelling]
        if as_text and not self.null:
            options["force_not_null"] = f"[{', '.join(as_text)}]"
        arguments = ", ".join(f"{name}={value}" for name, value in options.items())
        return DirectScan(self._select(), "read_csv", arguments, len(read_as))

    def _select(self) -> tuple[str, ...]:
        found = [
            f"f{at}" if spelling else self.dialect.convert(f"f{at}", kind)
            for at, (spelling, kind) in enumerate(zip(self.spellings, self.types, strict=False))
        ]
        return (*found, *(f"NULL::{duckdb_type(kind)}" for kind in self.types[len(found) :]))


def _agreed_spelling(kind: HiveType, delimiter: str) -> str:
    if delimiter.isalnum() or delimiter in "+-." or (kind.kind == "TIMESTAMP" and delimiter in " :"):
        return ""
    if kind.kind == "DECIMAL":
        whole = rf"\d{{1,{kind.precision - kind.scale}}}" if kind.precision > kind.scale else "0"
        return f"-?{whole}" + (rf"(?:\.\d{{1,{kind.scale}}})?" if kind.scale else "")
    return _AGREED_SPELLINGS.get(kind.kind, "")


def _is_unlike_a_value(null: str) -> bool:
    return null in ("\\N", "", "NULL", "null", "NA", "N/A", "None")


def _measure(file: Path, header_lines: int) -> tuple[bytes, list[int]] | None:
    """The first row, and where to cut the rows into blocks of whole lines; None if the lines are not plain."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        stream.seek(len(codecs.BOM_UTF8) if stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0)
        header = [stream.readline(_LONGEST_LINE) for _ in range(min(header_lines, size))]
        cuts = [stream.tell()]
        first_line = stream.readline(_LONGEST_LINE)
        newline = b"\r\n" if first_line.endswith(b"\r\n") else b"\n"
        for line in [*header, first_line]:
            if not line.endswith(newline) or line == newline or b"\r" in line.removesuffix(newline):
                return None
        while cuts[-1] + BLOCK_BYTES < size:
            stream.seek(cuts[-1] + BLOCK_BYTES)
            if not stream.readline(_LONGEST_LINE).endswith(b"\n") and stream.tell() < size:
                return None
            cuts.append(stream.tell())
    return first_line, sorted({*cuts, size})


def _matches(text: bytes, pattern: str) -> bool:
    import pyarrow.compute as pc

    try:
        return bool(pc.match_substring_regex(one_value(text, pa.binary()), pattern)[0].as_py())
    except pa.ArrowInvalid:  # More columns than a pattern can hold.
        return False


def _all_blocks_match(file: Path, cuts: Sequence[int], pattern: str, newline: str, encoding: str) -> bool:
    def matches(span: tuple[int, int]) -> bool:
        block = os.pread(stream.fileno(), span[1] - span[0], span[0])
        try:
            is_text = len(one_value(block, pa.binary()).cast(pa.string())) if encoding == "utf-8" else block.isascii()
        except pa.ArrowInvalid:
            return False
        return bool(is_text) and _matches(block if block.endswith(b"\n") else block + newline.encode(), pattern)

    with file.open("rb") as stream:
        pool = ThreadPoolExecutor(pa.cpu_count())
        try:
            return all(pool.map(matches, pairwise(cuts)))
        finally:
            pool.shutdown(cancel_futures=True)
