"""A result as a table for people, or as CSV, TSV or JSON for programs."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from workbench.hive import nested
from workbench.hive.engine import QueryResult
from workbench.hive.results import column_names
from workbench.hive.types import STRING, HiveType
from workbench.saving import FORMULA
from workbench.storage.delimited import join_lines

_BATCH_ROWS = 65_536
_WIDEST_PADDING = 200
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_result(result: QueryResult, style: str, out: BinaryIO) -> None:
    names = column_names(result)
    if style == "table":
        pieces = _table(result, names)
    elif style == "json":
        pieces = _json(result, names)
    else:
        pieces = _delimited(result, names, "," if style == "csv" else "\t")
    out.writelines(pieces)


def _delimited(result: QueryResult, names: list[str], delimiter: str) -> Iterator[bytes]:
    def fields(cells: pa.Array, kind: HiveType) -> pa.Array:
        if kind.is_text and delimiter == ",":
            # CSV is what spreadsheets open, and an apostrophe keeps one from running text as a formula.
            risky = pc.and_not(_matching(cells, f"^(?:{FORMULA.pattern})"), _matching(cells, _PLAIN_NUMBER))
            cells = _where(risky, cells, "(?s)^.", r"'\0")
        if kind.is_text or kind.is_nested:
            unsafe = _matching(cells, r'[",\r\n]|^$' if delimiter == "," else r'[\t\r\n]|^"|^$')
            if unsafe.true_count:
                cells = pc.if_else(unsafe, _enclosed(pc.replace_substring(cells, '"', '""'), '"', '"'), cells)
        # A line with nothing on it would be taken for no row at all.
        return cells.fill_null('""' if len(names) == 1 else "")

    yield join_lines([fields(_text([name]), STRING) for name in names], delimiter)
    for batch in _batches(result):
        yield join_lines([fields(cells, kind) for cells, kind in batch], delimiter)


def _json(result: QueryResult, names: list[str]) -> Iterator[bytes]:
    """An array of objects, one to a line."""
    opening = b"["
    for batch in _batches(result):
        pairs = [
            _enclosed(_json_values(cells, kind), f"{json.dumps(name, ensure_ascii=False)}: ", "")
            for name, (cells, kind) in zip(names, batch, strict=True)
        ]
        pairs[0] = _enclosed(pairs[0], "{", "")
        pairs[-1] = _enclosed(pairs[-1], "", "},")
        yield opening + b"\n"
        yield join_lines(pairs, ", ")[:-2]
        opening = b","
    yield b"\n]\n" if result.rows.num_rows else b"[]\n"


def _json_values(cells: pa.Array, kind: HiveType) -> pa.Array:
    if kind.is_floating:
        cells = _where(_matching(cells, "NaN|Infinity"), cells, ".+", r'"\0"')  # JSON has no such numbers.
    elif not (kind.is_numeric or kind.is_nested or kind.kind == "BOOLEAN"):
        cells = _enclosed(
            _with_controls_escaped(_where(_matching(cells, r'["\\]'), cells, r'["\\]', r"\\\0")), '"', '"'
        )
    return cells.fill_null("null")


def _table(result: QueryResult, names: list[str]) -> Iterator[bytes]:
    header = [_with_controls_escaped(_text([name])) for name in names]
    batches = [header] + [[_with_controls_escaped(c).fill_null("NULL") for c, _ in batch] for batch in _batches(result)]
    lengths = [[pc.max(pc.utf8_length(cells)).as_py() for cells in batch] for batch in batches]
    widths = [min(max(column), _WIDEST_PADDING) for column in zip(*lengths, strict=True)]
    pads = [pc.utf8_lpad if column.type.is_numeric else pc.utf8_rpad for column in result.columns]
    for batch in batches:
        padded = [pad(cells, width) for pad, cells, width in zip(pads, batch, widths, strict=True)]
        yield join_lines([*padded[:-1], padded[-1] if pads[-1] is pc.utf8_lpad else batch[-1]], "  ")
        if batch is header:
            yield ("  ".join("-" * width for width in widths) + "\n").encode()
    yield f"({result.rows.num_rows:,} row{'' if result.rows.num_rows == 1 else 's'})\n".encode()


def _batches(result: QueryResult) -> Iterator[list[tuple[pa.Array, HiveType]]]:
    for start in range(0, result.rows.num_rows, _BATCH_ROWS):
        columns = zip(result.rows.slice(start, _BATCH_ROWS).columns, result.columns, strict=True)
        yield [(_printed(values.combine_chunks(), column.type), column.type) for values, column in columns]


def _printed(values: pa.Array, kind: HiveType) -> pa.Array:
    if kind.is_nested:
        items = nested.to_python(values)
        return _text([item if item is None else json.dumps(item, ensure_ascii=False, default=str) for item in items])
    if kind.kind == "BINARY":
        return _text([data if data is None else base64.b64encode(data).decode() for data in values.to_pylist()])
    cells = values.cast(pa.large_string())
    if kind.is_floating:
        cells = _where(_matching(cells, r"^-?\d+$"), cells, "$", ".0")
        return pc.replace_substring(pc.replace_substring(cells, "inf", "Infinity"), "nan", "NaN")
    if kind.kind == "TIMESTAMP":
        return pc.ascii_rtrim(_where(_matching(cells, r"\."), cells, "0+$", ""), ".")
    if kind.kind == "DECIMAL" and _matching(cells, "E").true_count:
        return _text([number if number is None else f"{number:f}" for number in values.to_pylist()])
    return cells


def _with_controls_escaped(cells: pa.Array) -> pa.Array:
    """As JSON spells them, so that a row stays on its line and no text commands the terminal."""
    if _matching(cells, r"[\x00-\x1f\x7f-\x9f]").true_count:
        escapes = {code: json.dumps(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))}
        return _text([cell and cell.translate(escapes) for cell in cells.to_pylist()])
    return cells


def _text(cells: list[str | None] | list[str]) -> pa.Array:
    return pa.array(cells, pa.large_string())


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _where(chosen: pa.Array, cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    if not chosen.true_count:
        return cells
    return pc.replace_with_mask(cells, chosen, pc.replace_substring_regex(cells.filter(chosen), pattern, replacement))


def _enclosed(cells: pa.Array, before: str, after: str) -> pa.Array:
    start, end, nothing = _text([before, after, ""])
    return pc.binary_join_element_wise(start, cells, end, nothing)
