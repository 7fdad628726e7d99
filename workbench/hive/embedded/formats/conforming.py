"""Values of the type that a file has, as the type that the table declares."""

from __future__ import annotations

import pyarrow as pa

from workbench.hive import types
from workbench.hive.embedded.formats.cells import member, pack
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import duckdb_type
from workbench.hive.types import HiveType

_WIDENING = ("TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE")
_PRIMITIVES = {
    kind.to_arrow(): kind for kind in map(HiveType, ("VOID", "BOOLEAN", *_WIDENING, "STRING", "BINARY", "DATE"))
} | {pa.large_string(): types.STRING, pa.large_binary(): types.BINARY}


def conform(value: str, found: HiveType, wanted: HiveType, depth: int = 0) -> str:
    """Struct fields are matched by name. Changes of type are refused, but for those that every reader in Hive makes."""
    item = f"each{depth}"
    if found.kind == "VOID":
        return f"NULL::{duckdb_type(wanted)}"
    if found == wanted and not wanted.is_nested:
        return f"CAST({value} AS {duckdb_type(wanted)})"
    if found.kind == wanted.kind == "ARRAY":
        element = conform(item, found.children[0], wanted.children[0], depth + 1)
        return f"list_transform({value}, lambda {item}: {element})"
    if found.kind == wanted.kind == "MAP":
        key, mapped = (conform(member(item, at), found.children[at], wanted.children[at], depth + 1) for at in (0, 1))
        return f"map_from_entries(list_transform(map_entries({value}), lambda {item}: row({key}, {mapped})))"
    if found.kind == wanted.kind == "STRUCT":
        sources = {name: (member(value, at), kind) for at, (name, kind) in enumerate(found.fields)}
        members = [conform(*sources.get(name, ("", types.VOID)), kind, depth + 1) for name, kind in wanted.fields]
        return f"CASE WHEN {value} IS NOT NULL THEN {pack(wanted, members)} END"
    if _widens(found, wanted):
        return convert(value, found, wanted)
    raise unsupported(f"a column that is stored as {found} and declared as {wanted}")


def _widens(found: HiveType, wanted: HiveType) -> bool:
    if found.kind in _WIDENING and wanted.kind in _WIDENING:
        return _WIDENING.index(found.kind) < _WIDENING.index(wanted.kind)
    if found.is_integer and wanted.is_text:
        return True
    if found.is_integer or found.kind == "DECIMAL":
        return wanted.kind == "DECIMAL"
    return found.is_text and wanted.is_text


def hive_type(kind: pa.DataType) -> HiveType:
    if kind in _PRIMITIVES:
        return _PRIMITIVES[kind]
    if pa.types.is_dictionary(kind):
        return hive_type(kind.value_type)
    if pa.types.is_decimal128(kind):
        return types.decimal(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return types.TIMESTAMP
    if pa.types.is_map(kind):
        return types.map_of(hive_type(kind.key_type), hive_type(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return types.array_of(hive_type(kind.value_type))
    if pa.types.is_struct(kind):
        return types.struct_of((field.name.lower(), hive_type(field.type)) for field in kind)
    raise unsupported(f"a column that is stored as {kind}")
