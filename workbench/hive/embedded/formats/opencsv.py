"""OpenCSVSerde, which follows opencsv 2.3 and makes every column a STRING."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Projection
from workbench.hive.embedded.formats.cells import java_text
from workbench.hive.embedded.formats.lines import LineFormat, lines_of
from workbench.hive.embedded.formats.plain import Dialect, plain_parse, plain_scan
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import quote
from workbench.hive.types import STRING, Column


class OpenCsv(LineFormat):
    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        super().__init__([Column(column.name, STRING) for column in columns], properties)
        self._given = columns
        self._separator = properties.get("separatorChar", ",")[:1]
        self._quote = properties.get("quoteChar", '"')[:1]
        self._written_escape = properties.get("escapeChar", '"')[:1]
        self._escape = "\\" if self._written_escape == '"' else self._written_escape
        if len({self._separator, self._quote, self._escape} - {""}) < 3:
            raise QueryError("OpenCSVSerde's separator, quote, and escape characters must be different, and not empty.")
        separator, mark, escape = map(re.escape, (self._separator, self._quote, self._escape))
        cell = f"(?:{mark}(?:[^{mark}{escape}]++|{mark}{mark})*+{mark}|[^{separator}{mark}{escape}]*+)"
        self._ordinary_line = re.compile(f"{cell}(?:{separator}{cell})*+")
        self._dialect = Dialect(self._separator, "\n", lambda cell, _: cell, self._quote, self._escape)

    def direct_scan(self, file: Path) -> DirectScan | None:
        return plain_scan(file, self, self._dialect)

    def parse(self, text: bytes) -> Decoded:
        if plain := plain_parse(text, self, self._dialect):
            return plain
        cells = tuple(f"cells[{at + 1}]" for at in range(len(self.columns)))
        rows = pa.array(map(self._cells, lines_of(text)), pa.list_(pa.string()))
        return Decoded(pa.table([rows], ["cells"]), Projection(cells))

    def encode(self, values: Sequence[str]) -> Projection:
        if any(column.type.is_nested or column.type.kind == "BINARY" for column in self._given):
            raise unsupported("writing nested or BINARY values with OpenCSVSerde")
        mark, escape = self._quote, self._written_escape
        cells = []
        for given, column in zip(values, self._given, strict=True):
            value = java_text(given, column.type)
            for special in dict.fromkeys([escape, mark]):
                value = f"replace({value}, {quote(special)}, {quote(escape + special)})"
            cells.append(f"coalesce({quote(mark)} || {value} || {quote(mark)}, '')")
        return Projection((f"concat_ws({quote(self._separator)}, {', '.join(cells)}) || chr(10)",))

    def _cells(self, line: str) -> list[str]:
        if self._quote not in line and self._escape not in line:
            return line.split(self._separator) if line else []
        if len(line) < csv.field_size_limit() and self._ordinary_line.fullmatch(line):
            return next(csv.reader([line], delimiter=self._separator, quotechar=self._quote))
        return self._odd_cells(line)

    def _odd_cells(self, line: str) -> list[str]:
        """Escapes, stray quotes and unclosed ones, character by character."""
        cells: list[str] = []
        cell: list[str] = []
        in_quotes = in_cell = False
        at = 0
        while at < len(line):
            character, following = line[at], line[at + 1 : at + 2]
            may_escape = in_quotes or in_cell
            if character == self._escape:
                if may_escape and following in (self._quote, self._escape):
                    cell.append(following)
                    at += 1
            elif character == self._quote:
                if may_escape and following == self._quote:
                    cell.append(following)
                    at += 1
                else:
                    if at > 2 and following and self._separator not in (line[at - 1], following):
                        if cell and all(map(str.isspace, cell)):
                            cell.clear()
                        else:
                            cell.append(character)
                    in_quotes = not in_quotes
                in_cell = not in_cell
            elif character == self._separator and not in_quotes:
                cells.append("".join(cell))
                cell, in_cell = [], False
            else:
                cell.append(character)
                in_cell = True
            at += 1
        return cells if in_quotes else [*cells, "".join(cell)]
