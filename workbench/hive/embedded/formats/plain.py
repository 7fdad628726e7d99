"""The fast way to read delimited text.

Hive and DuckDB disagree on odd cells (`3.9` as an INT, ` 7`) and odd lines (blank, ragged, bad UTF-8), but most files
have none. One pass of a regular expression proves that of a file, and then DuckDB's own typed reader can have it.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from workbench.hive.embedded.formats.base import DirectScan
from workbench.hive.embedded.formats.cells import WIDE
from workbench.hive.embedded.formats.lines import BLOCK_BYTES, LineFormat, one_value
from workbench.hive.embedded.query.values import duckdb_type, quote
from workbench.hive.types import HiveType
from workbench.limits import MIB
from workbench.storage.codecs import is_compressed

_LONGEST_LINE = MIB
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
    "BOOLEAN": "(?i:true|false)",
    "DATE": _DATE,
    "TIMESTAMP": _DATE + r" (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?",
}


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    null: str
    """A cell that means NULL. A line break stands for none."""
    convert: Callable[[str, HiveType], str]
    """Hive's conversion of a text cell, for the columns that DuckDB cannot be trusted with."""
    quote: str = ""
    escape: str = ""
    drops_extra_cells: bool = True


def literal(text: str) -> str:
    """A regular expression for exactly these bytes."""
    return "".join(rf"\x{byte:02x}" for byte in text.encode())


def plain_scan(file: Path, text: LineFormat, dialect: Dialect) -> DirectScan | None:
    if is_compressed(file.name) or text.footer_lines or dialect.delimiter in ("\n", "\r", "\0"):
        return None
    shape = _measure(file, text.header_lines)
    if shape is None:
        return None
    first_line, cuts = shape
    newline = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    unquoted = first_line.split(dialect.quote.encode())[::2] if dialect.quote else [first_line]
    width = 1 + sum(piece.count(dialect.delimiter.encode()) for piece in unquoted)
    if width > len(text.columns) and not dialect.drops_extra_cells:
        return None
    types = [column.type for column in text.columns[:width]]
    spellings = [_agreed_spelling(kind, dialect.delimiter) for kind in types]
    # DuckDB takes one spelling of NULL. An empty cell is NULL too, in the columns that it converts.
    attempts = (
        [(spellings, dialect.null), (spellings, "")] if any(spellings) and _is_unlike_a_value(dialect.null) else []
    )
    if sum(map(bool, spellings)) <= WIDE:
        attempts.append(([], dialect.null))
    for typed, null in attempts:
        layout = _Layout(dialect, [*typed, *[""] * (width - len(typed))], null, newline)
        if _all_lines_match(file, cuts, layout.line_pattern(), newline, text.encoding):
            return layout.scan([column.type for column in text.columns], text.header_lines)
    return None


@dataclass(frozen=True)
class _Layout:
    dialect: Dialect
    spellings: Sequence[str]
    """For each cell of a line, what it must match for DuckDB to convert it; empty for a cell read as text."""
    null: str
    newline: str

    def line_pattern(self) -> str:
        dialect = self.dialect
        # DuckDB skips blank lines.
        repeat = "*" if len(self.spellings) > 1 else "+"
        text = rf"[^\r\n{literal(dialect.delimiter + dialect.quote + dialect.escape)}]{repeat}"
        if mark := literal(dialect.quote):
            text = rf"(?:{text}|{mark}(?:[^\r\n{mark}{literal(dialect.escape)}]|{mark}{mark})*{mark})"
        or_null = f"|{literal(self.null)}" if self.null or repeat == "*" else ""
        cells = (f"(?:{spelling}{or_null})" if spelling else text for spelling in self.spellings)
        return literal(dialect.delimiter).join(cells)

    def scan(self, types: Sequence[HiveType], header_lines: int) -> DirectScan:
        read_as = [duckdb_type(types[at]) if spelling else "VARCHAR" for at, spelling in enumerate(self.spellings)]
        select = [
            f"f{at}" if spelling else self.dialect.convert(f"f{at}", kind)
            for at, (spelling, kind) in enumerate(zip(self.spellings, types, strict=False))
        ]
        select += [f"NULL::{duckdb_type(kind)}" for kind in types[len(select) :]]
        options = {
            "columns": "{" + ", ".join(f"f{at}: {quote(kind)}" for at, kind in enumerate(read_as)) + "}",
            "delim": quote(self.dialect.delimiter),
            "quote": quote(self.dialect.quote),
            "escape": quote(self.dialect.quote),
            "new_line": r"'\r\n'" if self.newline == "\r\n" else r"'\n'",
            "nullstr": quote(self.null if any(self.spellings) else ""),
            "skip": str(header_lines),
            "max_line_size": str(BLOCK_BYTES + 2 * _LONGEST_LINE),
            "buffer_size": str(4 * BLOCK_BYTES),
            "header": "false",
            "auto_detect": "false",
            "hive_partitioning": "false",
            "compression": "'none'",
        }
        as_text = [f"'f{at}'" for at, spelling in enumerate(self.spellings) if not spelling]
        if as_text and options["nullstr"] == quote(""):
            options["force_not_null"] = f"[{', '.join(as_text)}]"
        arguments = ", ".join(f"{name}={value}" for name, value in options.items())
        return DirectScan(tuple(select), "read_csv", arguments, len(read_as))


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


def _all_lines_match(file: Path, cuts: Sequence[int], line: str, newline: str, encoding: str) -> bool:
    pattern = rf"\A(?:{line}{literal(newline)})*\z"

    def matches(span: tuple[int, int]) -> bool:
        block = os.pread(stream.fileno(), span[1] - span[0], span[0])
        value = one_value(block if block.endswith(b"\n") else block + newline.encode(), pa.binary())
        try:
            is_text = len(value.cast(pa.string())) if encoding == "utf-8" else block.isascii()
            return bool(is_text and pc.match_substring_regex(value, pattern)[0].as_py())
        except pa.ArrowInvalid:  # Bad UTF-8, or more columns than a pattern can hold.
            return False

    with file.open("rb") as stream:
        pool = ThreadPoolExecutor(pa.cpu_count())
        try:
            return all(pool.map(matches, pairwise(cuts)))
        finally:
            pool.shutdown(cancel_futures=True)
