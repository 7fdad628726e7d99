"""Single values to and from the text that Hive's files hold, as DuckDB expressions."""

from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.values import fill, quote
from workbench.hive.types import STRING, HiveType

_TIMESTAMP = r"\d{4}-\d\d?-\d\d?[ T]([01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(\.\d{1,9})?"
_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


def read_cell(cell: str, kind: HiveType) -> str:
    """LazySimpleSerDe's reading of a cell: one that does not fit is NULL."""
    if kind.is_integer:
        whole = f"TRY_CAST($0 AS {kind.kind})"
        cut = rf"TRY_CAST(regexp_replace($0, '\..*', '.0') AS {kind.kind})"
        odd = rf"WHEN regexp_full_match($0, '[-+]?(\d+|\d*\.\d*)') THEN {cut}"
        return fill(f"CASE WHEN {whole}::VARCHAR = $0 THEN {whole} {odd} END", cell)
    match kind.kind:
        case "BOOLEAN":
            return f"CASE lower({cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        case "TIMESTAMP":
            return f"CASE WHEN regexp_full_match({cell}, '{_TIMESTAMP}') THEN {convert(cell, STRING, kind)} END"
        case "BINARY":
            return f"CASE WHEN regexp_full_match({cell}, '{_BASE64}') THEN from_base64({cell}) ELSE encode({cell}) END"
    return convert(cell, STRING, kind)


def write_cell(value: str, kind: HiveType) -> str:
    match kind.kind:
        case "BOOLEAN":
            return f"CAST({value} AS VARCHAR)"
        case "BINARY":
            return f"to_base64({value})"
        case "CHAR":
            return f"rpad({value}, {kind.length}, ' ')"
    return convert(value, kind, STRING)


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
        case "DECIMAL" | "BOOLEAN":
            text = rf"regexp_replace({write_cell(value, kind)}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
        case _:
            text = write_cell(value, kind) if kind.is_numeric else f"to_json({write_cell(value, kind)})::VARCHAR"
    return f"CASE WHEN {value} IS NULL THEN 'null' ELSE {text} END"


def joined(items: str, item: str, text: str, separator: str) -> str:
    """The `text` of each `item` in a list, with separators between."""
    return f"coalesce(array_to_string(list_transform({items}, lambda {item}: {text}), {quote(separator)}), '')"


def member(struct: str, index: int) -> str:
    return f"struct_extract_at({struct}, {index + 1})"


def pack(kind: HiveType, members: list[str]) -> str:
    return "{" + ", ".join(f"{quote(name)}: {value}" for name, value in zip(kind.names, members, strict=True)) + "}"
