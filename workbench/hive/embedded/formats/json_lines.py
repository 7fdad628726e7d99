"""JsonSerDe: an object on each line, with its members matched to columns by name in any letter case."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, Projection
from workbench.hive.embedded.formats.cells import member, pack, read_cell, write_json
from workbench.hive.embedded.formats.lines import LineFormat, lines_of
from workbench.hive.embedded.query.casts import convert, wrap
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import reject_at_run_time
from workbench.hive.types import BIGINT, DOUBLE, INT, HiveType, struct_of

Reader = Callable[[Any], Any]


class JsonLines(LineFormat):
    """Python picks each value out, and DuckDB gives it its final type."""

    @cached_property
    def _row(self) -> HiveType:
        return struct_of(self.columns)

    def parse(self, text: bytes) -> Decoded:
        if "timestamp.formats" in self.properties:
            raise unsupported("the table property `timestamp.formats`")
        read, decode = _reader(self._row), json.JSONDecoder(parse_constant=_not_json).raw_decode
        rows = []
        for line in lines_of(text):
            try:
                rows.append(read(decode(line.lstrip(" \t"))[0]))
            except (ValueError, TypeError, RecursionError) as error:
                raise QueryError(f"JsonSerDe cannot read the line {line[:80]!r}: {error}") from None
        select = tuple(_finish(member("record", at), column.type, 0) for at, column in enumerate(self.columns))
        return Decoded(pa.table([pa.array(rows, _carrier(self._row))], ["record"]), Projection(select))

    def encode(self, values: Sequence[str]) -> Projection:
        return Projection((f"{write_json('record', self._row)} || chr(10)",), (f"{pack(self._row, values)} AS record",))


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def _carrier(kind: HiveType) -> pa.DataType:
    """The Arrow type of what `_reader` gives."""
    if kind.kind == "ARRAY":
        return pa.list_(_carrier(kind.children[0]))
    if kind.is_nested:
        members = pa.struct([(f"m{at}", _carrier(child)) for at, child in enumerate(kind.children)])
        return pa.list_(members) if kind.kind == "MAP" else members
    if kind.is_integer:
        return pa.int64()
    return pa.float64() if kind.is_floating else pa.bool_() if kind.kind == "BOOLEAN" else pa.string()


def _reader(kind: HiveType) -> Reader:
    if kind.is_nested:
        return _nested_reader(kind)
    leaf: Reader = _integer if kind.is_integer else _floating if kind.is_floating else _text
    return _boolean if kind.kind == "BOOLEAN" else leaf


def _nested_reader(kind: HiveType) -> Reader:
    inner = [_reader(child) for child in kind.children]
    places = {f"_col{at}": at for at in range(len(inner))} | {name: at for at, name in enumerate(kind.names)}
    shape = list if kind.kind == "ARRAY" else dict

    def read(value: Any) -> Any:
        if value is None:
            return None
        if not isinstance(value, shape):
            raise ValueError(f"{_text(value)[:40]} is no {kind}")
        if isinstance(value, list):
            return list(map(inner[0], value))
        if kind.kind == "MAP":
            return list({inner[0](key): inner[1](item) for key, item in value.items()}.items())
        members: list[Any] = [None] * len(inner)
        for name, item in value.items():
            if (at := places.get(name.lower())) is not None:
                members[at] = inner[at](item)
        return tuple(members)

    return read


def _integer(value: Any) -> int | None:
    if value is None:
        return None
    number = value if isinstance(value, int) else _floating(value)
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]+\s*", value):
        number = int(value)
    if number is None or not abs(number) < (2**63 if isinstance(number, int) else 2**31):
        raise unsupported(f"the JSON value {value!r} as an integer")
    return int(number)


def _floating(value: Any) -> float | None:
    """Jackson makes 0 of text that is no number."""
    if isinstance(value, str):
        number = re.fullmatch(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[dDfF]?\s*", value)
        return float(number[1] if number else value if value in ("NaN", "Infinity", "-Infinity") else 0)
    return None if value is None else float(value)


def _boolean(value: Any) -> bool | None:
    if isinstance(value, list | dict):
        raise ValueError(f"{_text(value)[:40]} is no boolean")
    if isinstance(value, str):
        return value.strip() == "true"
    return None if value is None else isinstance(value, int) and value != 0


def _text(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    return _printed(value)


def _printed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_printed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_printed(key)}:{_printed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float) and value and not 1e-3 <= abs(value) < 1e7:
        import numpy as np

        return np.format_float_scientific(value, trim="0", exp_digits=1).replace("e+", "e").upper()
    return json.dumps(value, ensure_ascii=False)


def _finish(value: str, kind: HiveType, depth: int) -> str:
    item = f"each{depth}"
    match kind.kind:
        case "ARRAY":
            return f"list_transform({value}, lambda {item}: {_finish(item, kind.children[0], depth + 1)})"
        case "MAP":
            key, mapped = (_finish(member(item, at), child, depth + 1) for at, child in enumerate(kind.children))
            return f"map_from_entries(list_transform({value}, lambda {item}: row({key}, {mapped})))"
        case "STRUCT":
            members = [_finish(member(value, at), child, depth + 1) for at, child in enumerate(kind.children)]
            return f"CASE WHEN {value} IS NOT NULL THEN {pack(kind, members)} END"
        case "BOOLEAN":
            return value
        case "DATE":
            failure = reject_at_run_time("JsonSerDe cannot create a date from a value that is not yyyy-mm-dd.")
            return f"CASE WHEN {value} IS NOT NULL THEN coalesce({read_cell(value, kind)}, {failure}) END"
    if kind.is_integer:
        return value if kind == BIGINT else convert(wrap(value, INT), INT, kind)
    if kind.is_floating:
        return convert(value, DOUBLE, kind)
    return read_cell(value, kind)
