"""Values out of JSON text."""

import json
import re
from decimal import Decimal
from typing import Any

from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, fill, quote
from workbench.hive.types import STRING

section = Section("JSON")

_PLAIN_PATH = re.compile(r"\$(?=.)(\[\d{1,9}\])?(\.[A-Za-z_]\w*(\[\d{1,9}\])?)*", re.ASCII)
_STEP = re.compile(r"([\w:\- ]*)((?:\[(?:\d+|\*)\])*)", re.ASCII)
# What DuckDB's reader takes and Jackson does not: a last comma, NaN or infinity. Also a name spelled with escapes.
_LENIENT = r"(?i:,\s*[\]}]|[:,\[]\s*-?(?:nan|inf))|\\u00(?:3\d|[4-7])"
_PRINTED_OTHERWISE = r"^(?:[\[{]|-?(?:[\d.]+[eE][+-]?\d+$|\d{8,}\.|0\.000))"


def _simple_or(slow: Value, text: Value, path: str) -> Value:
    """DuckDB finds strings, booleans and everyday numbers; the rest is for Python, which prints it as Java does."""
    names = [f'"{name}"' for name in re.findall(r"\.(\w+)", path)]
    # Of two members with one name, Jackson keeps the last and DuckDB the first.
    doubtful = "|".join([_LENIENT, *(f"{name}(?s:.*){name}" for name in names)])
    found = f"CASE WHEN json_valid($0) AND NOT regexp_matches($0, '{doubtful}') THEN $0 ->> {quote(path)} END"
    is_null = f"CASE WHEN found IS NULL AND json_valid($0) THEN json_type($0, {quote(path)}) = 'NULL' END"
    sql = (
        f"invoke(lambda found: CASE WHEN NOT regexp_matches(found, '{_PRINTED_OTHERWISE}') THEN found "
        f"WHEN {is_null} AND NOT regexp_matches($0, '{doubtful}') THEN NULL ELSE {slow} END, {found})"
    )
    if names:
        sql = rf"CASE WHEN contains($0, '{names[-1]}') OR contains($0, '\') THEN {sql} END"
    return Value(fill(sql, text), STRING)


@section.function("get_json_object", "printable printable")
def _get_json_object(text: Value, path: Value) -> Value:
    if _PLAIN_PATH.fullmatch(path.literal or ""):
        return _simple_or(_json_path("$0", path), text, path.literal)
    return _json_path(text, path)


def member(text: Value, key: Value) -> Value:
    if re.fullmatch(r"[A-Za-z_]\w*", key.literal or "", re.ASCII):
        return _simple_or(_json_member("$0", key), text, f"$.{key.literal}")
    return _json_member(text, key)


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse_constant)


def _parsed(text: str) -> Any:
    """Like Jackson, takes any character after a backslash, and ignores whatever follows the first value."""
    text = re.sub(r'(\\["\\/bfnrtu])|\\(.)', lambda escape: escape[1] or escape[2], text) if "\\" in text else text
    try:
        return _DECODER.raw_decode(text.lstrip(" \t\r\n"))[0]
    except ValueError:
        return None


@in_python(STRING, STRING, STRING)
def _json_member(text: str, key: str) -> str | None:
    found = _parsed(text)
    return _as_text(found.get(key)) if isinstance(found, dict) else None


@in_python(STRING, STRING, STRING)
def _json_path(text: str, path: str) -> str | None:
    root, *steps = path.replace("$.[", "$[", 1).split(".")
    found = _parsed(text)
    if not re.match(r"\$($|\[)", root) or not isinstance(found, list | dict):
        return None
    if path != "$" and isinstance(found, list) != (root != "$"):
        return None
    for index, step in enumerate([root[1:], *steps]):
        parts = _STEP.fullmatch(step)
        if not parts or bool(parts[1]) != bool(index):
            raise unsupported(f"the JSON path {path!r}")
        if parts[1]:
            found = _field(found, parts[1])
        if parts[2]:
            found = _elements(found, re.findall(r"\d+|\*", parts[2]))
    return _as_text(found)


def _field(found: Any, name: str) -> Any:
    if isinstance(found, dict):
        return found.get(name)
    values = [item.get(name) for item in found if isinstance(item, dict)] if isinstance(found, list) else []
    flat = [part for value in values if value is not None for part in (value if isinstance(value, list) else [value])]
    return flat or None


def _elements(found: Any, indexes: list[str]) -> Any:
    current = [found]
    for index in indexes:
        arrays = [array for array in current if isinstance(array, list)]
        part = slice(None) if index == "*" else slice(int(index), int(index) + 1)
        current = [item for array in arrays for item in array[part]]
    return current[0] if len(current) == 1 else current or None


def _as_text(found: Any) -> str | None:
    return found if found is None or isinstance(found, str) else _as_json(found)


def _as_json(found: Any) -> str:
    if isinstance(found, dict):
        return "{" + ",".join(f"{_as_json(key)}:{_as_json(value)}" for key, value in found.items()) + "}"
    if isinstance(found, list):
        return "[" + ",".join(map(_as_json, found)) + "]"
    if isinstance(found, float) and found and not 1e-3 <= abs(found) < 1e7:
        mantissa, power = f"{Decimal(repr(found)).normalize():E}".split("E")
        return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(power)}"
    return json.dumps(found, ensure_ascii=False)
