"""Single values to and from the text that Hive's files hold, as DuckDB expressions."""

from collections.abc import Callable, Sequence

from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.values import fill, quote
from workbench.hive.types import STRING, HiveType

WIDE = 24
"""Columns past which a table is read and written by type."""

_TIMESTAMP = r"[\x00-\x20]*\d{1,4}-\d\d?-\d\d? ([01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(\.\d{1,9})?[\x00-\x20]*"
_ISO_TIMESTAMP = r"\d{4}-\d\d-\d\d[Tt]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?"


def read_cell(cell: str, kind: HiveType) -> str:
    """LazySimpleSerDe's reading of a cell: one that does not fit is NULL."""
    if kind.is_integer:
        whole = f"TRY_CAST($0 AS {kind.kind})"
        cut = rf"TRY_CAST(regexp_replace($0, '\..*', '.0') AS {kind.kind})"
        odd = rf"WHEN regexp_full_match($0, '[-+]?(\d+\.?|\.\d)\d*') THEN {cut}"
        return fill(f"CASE WHEN {whole}::VARCHAR = $0 THEN {whole} {odd} END", cell)
    match kind.kind:
        case "BOOLEAN":
            return f"CASE lower({cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        case "DATE":
            return f"CASE WHEN strlen({cell}) >= 8 THEN {convert(cell, STRING, kind)} END"
        case "TIMESTAMP":
            iso = f"WHEN regexp_full_match($0, '{_ISO_TIMESTAMP}') THEN upper($0) || if(strlen($0) = 16, ':00', '')"
            return convert(
                fill(f"CASE WHEN regexp_full_match($0, '{_TIMESTAMP}') THEN $0 {iso} END", cell), STRING, kind
            )
        case "BINARY":
            decoded = "from_base64(rpad($0, CAST((strlen($0) + 3) // 4 * 4 AS INT), '='))"
            return fill(f"CASE WHEN regexp_full_match($0, '{_BASE64}') THEN {decoded} ELSE encode($0) END", cell)
    return convert(cell, STRING, kind)


def write_cell(value: str, kind: HiveType) -> str:
    match kind.kind:
        case "BOOLEAN":
            return f"CAST({value} AS VARCHAR)"
        case "BINARY":
            return f"rtrim(to_base64({value}), '=')"
        case "CHAR":
            return f"rpad({value}, {kind.length}, ' ')"
    return convert(value, kind, STRING)


def java_text(value: str, kind: HiveType) -> str:
    """What Java's `toString` gives, which unlike a cell has no zeros at the end of a decimal."""
    text = write_cell(value, kind)
    return rf"regexp_replace({text}, '(\.\d*[1-9])0+$|\.0+$', '\1')" if kind.kind == "DECIMAL" else text


def write_json(value: str, kind: HiveType, *, quote_keys: bool = True, depth: int = 0) -> str:
    """JSON, or without `quote_keys` the near-JSON in which Hive prints nested values."""

    def inner(item: str, item_type: HiveType) -> str:
        return write_json(item, item_type, quote_keys=quote_keys, depth=depth + 1)

    item = f"json{depth}"
    match kind.kind:
        case "ARRAY":
            text = f"'[' || {joined(value, item, inner(item, kind.children[0]), ',')} || ']'"
        case "MAP":
            key_type, value_type = kind.children
            key = f"to_json({write_cell(f'{item}.key', key_type)})" if quote_keys else inner(f"{item}.key", key_type)
            entry = f"{key} || ':' || {inner(f'{item}.value', value_type)}"
            text = f"'{{' || {joined(f'map_entries({value})', item, entry, ',')} || '}}'"
        case "STRUCT":
            members = (
                f"""{quote(f'"{name}":')} || {inner(member(value, at), child)}"""
                for at, (name, child) in enumerate(kind.fields)
            )
            text = f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"
        case "BINARY":
            text = f"to_json(to_base64({value}))::VARCHAR"
        case _:
            text = java_text(value, kind)
            text = text if kind.is_numeric or kind.kind == "BOOLEAN" else f"to_json({text})::VARCHAR"
    return f"CASE WHEN {value} IS NULL THEN 'null' ELSE {text} END"


def by_type(
    items: Sequence[str], types: Sequence[HiveType], change: Callable[[str, HiveType], str]
) -> tuple[tuple[str, ...], str]:
    """`change` each item. Gives the results, and the `expression AS name` columns that these read.

    DuckDB's planning takes time quadratic in the expressions, so a wide table's columns of one type share one.
    """
    if len(items) <= WIDE:
        return tuple(map(change, items, types)), ""
    groups: dict[HiveType, list[str]] = {}
    results = []
    for item, kind in zip(items, types, strict=True):
        groups.setdefault(kind, []).append(item)
        results.append(f"typed{list(groups).index(kind)}[{len(groups[kind])}]")
    shared = [
        f"list_transform([{', '.join(group)}], lambda cell: {change('cell', kind)}) AS typed{number}"
        for number, (kind, group) in enumerate(groups.items())
    ]
    return tuple(results), ", ".join(shared)


def joined(items: str, item: str, text: str, separator: str) -> str:
    """The `text` of each `item` in a list, with separators between."""
    return f"coalesce(array_to_string(list_transform({items}, lambda {item}: {text}), {quote(separator)}), '')"


def member(struct: str, index: int) -> str:
    return f"struct_extract_at({struct}, {index + 1})"


def pack(kind: HiveType, members: Sequence[str]) -> str:
    return "{" + ", ".join(f"{quote(name)}: {value}" for name, value in zip(kind.names, members, strict=True)) + "}"
