"""`ROW FORMAT DELIMITED` (LazySimpleSerDe) and MultiDelimitSerDe."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, DirectScan, Projection
from workbench.hive.embedded.formats.cells import by_type, joined, member, pack, read_cell, write_cell
from workbench.hive.embedded.formats.lines import LineFormat, one_value
from workbench.hive.embedded.formats.plain import Dialect, literal, plain_parse, plain_scan
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import quote
from workbench.hive.types import Column, HiveType

_DEEPER_SEPARATORS = [chr(code) for code in (4, 5, 6, 7, 8, 11, *range(14, 27), *range(28, 32))]


class Delimited(LineFormat):
    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        super().__init__(columns, properties)
        self._types = [column.type for column in columns]
        self._separators = [
            self._field_delimiter(),
            _one_byte(properties.get("collection.delim", properties.get("colelction.delim")), "\x02"),
            _one_byte(properties.get("mapkey.delim"), "\x03"),
            *_DEEPER_SEPARATORS,
        ]
        self.cell_breaks = "".join(filter(str.isascii, self._separators[:3]))
        self._null = properties.get("serialization.null.format", "\\N")
        self._escape = _one_byte(properties["escape.delim"], "\\") if "escape.delim" in properties else ""
        self._last_takes_rest = self._is_set("serialization.last.column.takes.rest")
        self._dialect = Dialect(
            self._separators[0],
            self._null,
            lambda cell, kind: self._read(cell, kind, 1),
            escape=self._escape,
            drops_extra_cells=not self._last_takes_rest,
        )

    def direct_scan(self, file: Path) -> DirectScan | None:
        return plain_scan(file, self, self._dialect)

    def parse(self, text: bytes) -> Decoded:
        import pyarrow.compute as pc

        if plain := plain_parse(text, self, self._dialect):
            return plain
        lines = pc.split_pattern(one_value(text[:-1], pa.string()), "\n").values
        return Decoded(pa.table([lines], ["line"]), self._reading)

    def encode(self, values: Sequence[str]) -> Projection:
        cells, shared = by_type(values, self._types, lambda value, kind: self._write(value, kind, 1))
        line = f"concat_ws({quote(self._separators[0])}, {', '.join(cells)}) || chr(10)"
        return Projection((line,), (shared,))

    def _field_delimiter(self) -> str:
        return _one_byte(self.properties.get("field.delim", self.properties.get("serialization.format")), "\x01")

    def _is_set(self, name: str) -> bool:
        return self.properties.get(name, "").lower() == "true"

    @cached_property
    def _reading(self) -> Projection:
        cells = [f"cells[{at + 1}]" for at in range(len(self.columns))]
        if self._last_takes_rest:
            cells[-1] = self._rest("cells", len(cells), 0)
        values, shared = by_type(cells, self._types, lambda cell, kind: self._read(cell, kind, 1))
        return Projection(values, (f"{self._split('line', 0)} AS cells", shared))

    def _separator(self, level: int) -> str:
        if level >= len(self._separators):
            raise QueryError(f"Delimited text holds no more than {len(self._separators)} levels of nesting.")
        return self._separators[level]

    def _split(self, text: str, level: int) -> str:
        separator = self._separator(level)
        simply = f"string_split({text}, {quote(separator)})"
        if not self._escape:
            return simply
        part = f"(?s){literal(separator)}((?:{literal(self._escape)}.|[^{literal(separator)}])*)"
        carefully = f"regexp_extract_all({quote(separator)} || {text}, {quote(part)}, 1)"
        return f"CASE WHEN contains({text}, {quote(self._escape)}) THEN {carefully} ELSE {simply} END"

    def _rest(self, parts: str, first: int, level: int) -> str:
        rest = f"array_to_string({parts}[{first}:], {quote(self._separator(level))})"
        return f"CASE WHEN len({parts}) >= {first} THEN {rest} END"

    def _read(self, text: str, kind: HiveType, level: int) -> str:
        text = f"nullif({text}, {quote(self._null)})"
        if not kind.is_nested:
            if kind.kind == "TIMESTAMP" and "timestamp.formats" in self.properties:
                raise unsupported("the table property `timestamp.formats`")
            return read_cell(self._unescaped(text) if kind.is_text and self._escape else text, kind)
        parts, part = self._split(text, level), f"part{level}"
        if kind.kind == "STRUCT":
            members = [self._read(f"{part}[{at + 1}]", child, level + 1) for at, child in enumerate(kind.children)]
            struct = f"CASE WHEN {part} IS NOT NULL THEN {pack(kind, members)} END"
            return f"list_transform([{parts}], lambda {part}: {struct})[1]"
        parts = f"CASE WHEN {text} = '' THEN [] ELSE {parts} END"
        if kind.kind == "ARRAY":
            return f"list_transform({parts}, lambda {part}: {self._read(part, kind.children[0], level + 1)})"
        return self._read_map(parts, kind, level)

    def _read_map(self, parts: str, kind: HiveType, level: int) -> str:
        part, found = f"part{level}", f"found{level}"
        key = self._read(f"{part}[1]", kind.children[0], level + 2)
        value = self._read(self._rest(part, 2, level + 1), kind.children[1], level + 2)
        pairs = f"list_transform({parts}, lambda {part}: {self._split(part, level + 1)})"
        entries = f"list_transform({pairs}, lambda {part}: {{'key': {key}, 'value': {value}}})"
        # The first entry of a key wins, and a NULL key is dropped.
        is_first = f"e.key IS NOT NULL AND list_position(list_transform({found}, lambda f: f.key), e.key) = n"
        unique = f"map_from_entries(list_filter({found}, lambda e, n: {is_first}))"
        return f"list_transform([{entries}], lambda {found}: {unique})[1]"

    def _unescaped(self, text: str) -> str:
        escape = self._escape
        piece = f"replace(replace(piece, {quote(escape + 'n')}, chr(10)), {quote(escape + 'r')}, chr(13))"
        piece = rf"regexp_replace({piece}, {quote(f'{literal(escape)}(.)')}, '\1', 'gs')"
        unescaped = joined(f"string_split({text}, {quote(escape * 2)})", "piece", piece, escape)
        return f"CASE WHEN contains({text}, {quote(escape)}) THEN {unescaped} ELSE {text} END"

    def _write(self, value: str, kind: HiveType, level: int) -> str:
        item = f"item{level}"
        if not kind.is_nested:
            text = self._escaped(write_cell(value, kind)) if kind.is_text and self._escape else write_cell(value, kind)
            return f"coalesce({text}, {quote(self._null)})"
        separator = self._separator(level)
        if kind.kind == "ARRAY":
            text = joined(value, item, self._write(item, kind.children[0], level + 1), separator)
        elif kind.kind == "MAP":
            halves = (self._write(member(item, at), child, level + 2) for at, child in enumerate(kind.children))
            entry = f" || {quote(self._separator(level + 1))} || ".join(halves)
            text = joined(f"map_entries({value})", item, entry, separator)
        else:
            members = (self._write(member(value, at), child, level + 1) for at, child in enumerate(kind.children))
            text = f"concat_ws({quote(separator)}, {', '.join(members)})"
        return f"CASE WHEN {value} IS NULL THEN {quote(self._null)} ELSE {text} END"

    def _escaped(self, text: str) -> str:
        special = f"[{literal(self._escape + ''.join(self._separators[:8]))}]"
        prefixed = self._escape.replace("\\", "\\\\") + r"\0"
        text = f"regexp_replace({text}, {quote(special)}, {quote(prefixed)}, 'g')"
        if self._is_set("serialization.escape.crlf"):
            text = (
                f"replace(replace({text}, chr(10), {quote(self._escape + 'n')}), chr(13), {quote(self._escape + 'r')})"
            )
        return text


class MultiDelimited(Delimited):
    def encode(self, values: Sequence[str]) -> Projection:
        if any(re.search(r"\bbinary\b(?!:)", str(column.type)) for column in self.columns):
            raise unsupported("writing BINARY values with MultiDelimitSerDe")
        return super().encode(values)

    def _field_delimiter(self) -> str:
        if not self.properties.get("field.delim"):
            raise QueryError('MultiDelimitSerDe needs a delimiter: WITH SERDEPROPERTIES ("field.delim"="::").')
        if "escape.delim" in self.properties or self._is_set("serialization.last.column.takes.rest"):
            raise unsupported("MultiDelimitSerDe with escapes or a last column that takes the rest")
        return self.properties["field.delim"]


def _one_byte(setting: str | None, default: str) -> str:
    """Hive takes a small number for a byte's code, and anything else by its first character."""
    if not setting:
        return default
    code = int(setting) if re.fullmatch(r"[-+]?[0-9]{1,3}", setting) and -128 <= int(setting) < 128 else ord(setting[0])
    if not 0 <= code < 128:
        raise unsupported(f"a delimiter outside ASCII ({setting!r}), except with MultiDelimitSerDe")
    return chr(code)
