"""A release's file as batches of text columns. Every row is read, or named in an error."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NoReturn

import pyarrow as pa
import pyarrow.csv

from workbench import limits
from workbench.errors import DataError
from workbench.movielens.releases import Layout

_BLOCK_CHARACTERS = 4 * limits.MIB
_LINES_ABOVE_HEADER = 20
_LINES_IN_CELL = 1000
_UNIT_SEPARATOR = "\x1f"
_UTF8_READ_AS_LATIN1 = re.compile("[\xc2-\xc5][\x80-\xbf]|^\xef\xbb\xbf")
ADVICE = "Mend the file, or use GroupLens' own."


@dataclass(frozen=True)
class _Block:
    """Whole lines of a file."""

    file: str
    first_line: int
    text: str

    def refuse(self, position: int, problem: str) -> NoReturn:
        line = self.first_line + self.text.count("\n", 0, max(position, 0))
        raise DataError(f"{self.file}, line {line}: {problem}. {ADVICE}")


def read(stream: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    """The rows, in the columns `layout.fields`."""
    text = io.TextIOWrapper(stream, layout.encoding)
    try:
        line, separator, names = _header(text, layout) if layout.header else (1, layout.separator, layout.fields)
        while content := _whole_rows(text, layout):
            block = _Block(layout.file, line, content)
            if layout.encoding == "latin-1" and (odd := _UTF8_READ_AS_LATIN1.search(content)):
                block.refuse(odd.start(), "it was saved again in the encoding UTF-8, and this release is in Latin-1")
            if content.strip():
                yield _parse(block, separator, names, quoted=bool(layout.header)).select(layout.fields)
            line += content.count("\n")
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - 20) : error.end + 20]
        raise DataError(f"{layout.file} is not in the encoding UTF-8: it holds {around!r}. Save it as UTF-8.") from None


def _header(text: IO[str], layout: Layout) -> tuple[int, str, tuple[str, ...]]:
    """The line after the header, the separator between its names, and the field that each stands for."""
    fields = {name.lower(): field for name, field in zip(layout.header, layout.fields, strict=True)}
    lines = []
    for number in range(1, _LINES_ABOVE_HEADER + 1):
        lines.append(text.readline(limits.MIB))
        for separator in ",;\t|":
            names = [re.sub(r"[\W_]", "", name).lower() for name in lines[-1].split(separator)]
            if all(names.count(name) == 1 for name in fields):
                spaced = separator + " " * (f"{separator} " in lines[-1])
                return number + 1, spaced, tuple(fields.get(name, f"extra {at}") for at, name in enumerate(names))
    raise DataError(
        f"{layout.file} has no header line with the columns {', '.join(layout.header)}: "
        f"it starts {lines[0].rstrip()[:80]!r}. {ADVICE}"
    )


def _whole_rows(text: IO[str], layout: Layout) -> str:
    content = text.read(_BLOCK_CHARACTERS)
    lines = [text.readline(limits.RECORD_BYTES + 1)]
    limits.check_record(len(lines[0]), layout.file)
    quotes = content.count('"') + lines[0].count('"') if layout.header else 0
    while quotes % 2 and len(lines) < _LINES_IN_CELL:
        lines.append(text.readline(limits.MIB))
        quotes += lines[-1].count('"')
    return content + "".join(lines)


def _parse(block: _Block, separator: str, names: tuple[str, ...], *, quoted: bool) -> pa.Table:
    text = block.text
    if separator == "::":
        # Of three colons before a timestamp the first ends the tag; elsewhere the last starts it, as in ":-)".
        text = re.sub(r":::(?=\d+$)", ":" + _UNIT_SEPARATOR, text, flags=re.MULTILINE) if ":::" in text else text
        text = text.replace("::", _UNIT_SEPARATOR)
    elif separator.endswith(" "):
        separator = separator[0]
        text = re.sub(rf'("[^"]*")| *({re.escape(separator)}) *', r"\1\2", text)
    misfits = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not re.search(r"\w", row.text):
            return "skip"
        misfits.append(row)
        return "error"

    data = text.encode() + b"\n"
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=_UNIT_SEPARATOR if separator == "::" else separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        row = misfits[0].text.replace(_UNIT_SEPARATOR, "::")
        count = f"{misfits[0].actual_columns} fields, not {len(names)} with the separator {separator!r}"
        block.refuse(f"\n{block.text}\n".find(f"\n{row.rstrip(chr(10))}\n"), f"{row[:80]!r} has {count}")
