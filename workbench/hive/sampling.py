"""Checks a few rows against a table's columns, since Hive turns whatever doesn't fit into NULL without a word."""

import datetime as dt
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal

from workbench.errors import DataError
from workbench.hive.definition import TextFormat
from workbench.hive.types import Column, HiveType
from workbench.storage.filesystem import FileSystem

_FILES = 4
_LINES_PER_FILE = 500
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?"
_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}


def check_sample(fs: FileSystem, location: str, columns: Sequence[Column], text: TextFormat) -> None:
    files = [file for file in fs.data_files(location) if file.size]
    for file in files[:: len(files) // _FILES + 1]:
        with closing(fs.lines(file)) as lines:
            sample = b"".join(itertools.islice(lines, _LINES_PER_FILE)).removeprefix(b"\xef\xbb\xbf").splitlines()
        for number, line in enumerate(sample[text.header :], start=1 + text.header):
            if line and (misfit := _misfit(line.decode(errors="replace"), columns, text)):
                hint = " If that line is a header, pass header=True." if number == 1 and "holds" in misfit else ""
                raise DataError(f"The columns do not fit line {number} of {file.path}: {misfit}.{hint}")


def _misfit(line: str, columns: Sequence[Column], text: TextFormat) -> str | None:
    cells = line.split(text.delimiter)
    if len(cells) == len(columns) + 1 and not cells[-1]:
        cells.pop()  # Streaming ends a line that has no value with a tab.
    if len(cells) != len(columns):
        return (
            f"it has {len(cells)} field{'s' * (len(cells) > 1)} separated by {text.delimiter!r}, "
            f"and the table has {len(columns)} column{'s' * (len(columns) > 1)}. The line starts {line[:80]!r}"
        )
    for column, cell in zip(columns, cells, strict=True):
        for value, kind in _values(cell, column.type, text):
            if value not in ("", "\\N") and not _fits(value, kind):
                return f"column {column.name!r} holds {value[:80]!r}, which Hive cannot read as {str(kind).upper()}"
    return None


def _values(cell: str, kind: HiveType, text: TextFormat) -> Iterator[tuple[str, HiveType]]:
    if not kind.is_nested:
        yield cell, kind
    elif kind.kind == "STRUCT":
        yield from zip(cell.split(text.items), kind.children, strict=False)
    else:
        for item in cell.split(text.items):
            yield from zip(item.split(text.keys, len(kind.children) - 1), kind.children, strict=False)


def _fits(cell: str, kind: HiveType) -> bool:
    if kind.is_integer:
        whole = re.fullmatch(r"([+-]?\d{1,30})(\.0*)?", cell, re.ASCII)
        bound = 2 ** (_INTEGER_BITS[kind.kind] - 1)
        return whole is not None and -bound <= int(whole[1]) < bound
    match kind.kind:
        case "FLOAT" | "DOUBLE":
            return bool(re.fullmatch(rf"{_NUMBER}[dDfF]?|[+-]?(NaN|Infinity)", cell.strip(), re.ASCII))
        case "DECIMAL":
            is_number = re.fullmatch(_NUMBER, cell.strip(), re.ASCII)
            return is_number is not None and abs(Decimal(cell)) < 10 ** (kind.precision - kind.scale)
        case "BOOLEAN":
            return cell.lower() in ("true", "false")
        case "DATE":
            return _is_moment(r" *(\d{1,4})-(\d\d?)-(\d\d?)(?:[ T].*)?", cell)
        case "TIMESTAMP":
            return _is_moment(r" *(\d{1,4})-(\d\d?)-(\d\d?)[ T](\d\d?):(\d\d?):(\d\d?)(?:\.\d{1,9})?", cell)
        case "VARCHAR" | "CHAR":
            return len(cell.rstrip(" ")) <= kind.length
    return True


def _is_moment(pattern: str, cell: str) -> bool:
    if not (found := re.fullmatch(pattern, cell, re.ASCII)):
        return False
    try:
        dt.datetime(*map(int, found.groups()))  # type: ignore[arg-type]
    except ValueError:
        return False
    return True
