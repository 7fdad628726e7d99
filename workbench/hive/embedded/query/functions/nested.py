"""Arrays, maps and structs."""

from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast, each_part
from workbench.hive.embedded.query.functions.logic import unify
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, constant, field_name, fill
from workbench.hive.types import BIGINT, BOOLEAN, INT, STRING, VOID, array_of, map_of, struct_of

section = Section("Arrays, maps and structs")

_SHORT_LIST = 100


@section.function("array", "any*")
def array(*values: Value) -> Value:
    items = unify(*values)
    if not items or items[0].type == VOID:
        return Value(f"[{', '.join('NULL' for _ in items)}]::VARCHAR[]", array_of(STRING))
    literals = [item.literal for item in values]
    return Value(f"[{', '.join(map(str, items))}]", array_of(items[0].type), None if None in literals else literals)


@section.function("map", "any*")
def _map(*values: Value) -> Value:
    if len(values) % 2:
        raise QueryError("Wrong number of arguments: map takes keys and values in pairs.")
    keys, items = array(*values[::2]), array(*values[1::2])
    if keys.type.children[0].is_nested:
        raise QueryError("Argument type mismatch: a map's keys must be primitive.")
    return Value(f"map({keys}, {items})", map_of(*keys.type.children, *items.type.children))


def _record(names: list[str], values: tuple[Value, ...]) -> Value:
    if len(set(names)) < len(names):
        raise unsupported("a struct that has a field name twice")
    fields = list(zip(names, values, strict=True))
    sql = ", ".join(f"{field_name(name)} := {value}" for name, value in fields)
    return Value(f"struct_pack({sql})", struct_of((name, value.type) for name, value in fields))


@section.function("struct, ()", "any any*")
def _struct(*values: Value) -> Value:
    return _record([f"col{index + 1}" for index in range(len(values))], values)


@section.function("named_struct", "any any any*")
def _named_struct(*values: Value) -> Value:
    if len(values) % 2 or not all(isinstance(name.literal, str) for name in values[::2]):
        raise QueryError("Wrong arguments: named_struct takes constant names and values in pairs.")
    return _record([name.literal.lower() for name in values[::2]], values[1::2])


@section.function(".", "any string!")
def field(value: Value, name: Value) -> Value:
    """Of an array of structs, the array of that field."""
    record = value.type.children[0] if value.type.kind == "ARRAY" else value.type
    if record.kind != "STRUCT":
        raise QueryError(f"The . operator is only supported on a struct or an array of structs, not {value.type}.")
    if (found := dict(record.fields).get(name.literal)) is None:
        raise QueryError(f"Cannot find the field {name.literal} in {record}.")
    if record is value.type:
        return Value(f"struct_extract({value}, {name})", found)
    return Value(f"list_transform({value}, lambda item: struct_extract(item, {name}))", array_of(found))


@section.function("[], index", "any primitive")
def _index(value: Value, key: Value) -> Value:
    if value.type.kind == "ARRAY" and (key.type.is_integer or key.type == VOID) and key.type != BIGINT:
        element = fill("CASE WHEN $1 >= 0 THEN list_extract($0, $1 + 1) END", value, cast(key, BIGINT))
        return Value(element, value.type.children[0])
    if value.type.kind == "MAP":
        wanted, found = value.type.children
        if not (wanted.is_text or key.type == VOID or unify(key, Value("", wanted))[0].type == wanted):
            raise QueryError(f"A key of type {key.type} does not match {value.type}.")
        return Value(f"map_extract_value({value}, {cast(key, wanted)})", found)
    raise QueryError(f"[ ] needs an array and an integer or a map and a key, not {value.type} and {key.type}.")


@section.function("size", "any")
def _size(value: Value) -> Value:
    if value.type.kind not in ("ARRAY", "MAP", "VOID"):
        raise QueryError(f"Argument type mismatch: size takes an array or a map, not {value.type}. See length.")
    return Value(f"CAST(coalesce({'cardinality' if value.type.kind == 'MAP' else 'len'}({value}), -1) AS INT)", INT)


@section.function("map_keys", "map")
def map_keys(value: Value) -> Value:
    return Value(f"coalesce(map_keys({value}), [])", array_of(value.type.children[0]))


@section.function("map_values", "map")
def map_values(value: Value) -> Value:
    return Value(f"coalesce(map_values({value}), [])", array_of(value.type.children[1]))


def _element(items: Value, item: Value) -> Value:
    if item.type != items.type.children[0]:
        raise QueryError(f"Argument type mismatch: {items.type} cannot hold {item.type}. CAST one of them.")
    return item


@section.function("array_contains", "array any")
def _array_contains(items: Value, item: Value) -> Value:
    return Value(f"coalesce(list_contains({items}, {_element(items, item)}), FALSE)", BOOLEAN)


def nulls_smallest(value: Value) -> str:
    """A key that sorts as Hive does within arrays and structs, where DuckDB takes NULL for the largest value."""
    key = each_part(value, value.type, lambda part, _: nulls_smallest(part)) if value.type.is_nested else value.sql
    return f"{{known: {value} IS NOT NULL, key: {key}}}"


@section.function("sort_array", "array")
def _sort_array(items: Value) -> Value:
    if not (element := items.type.children[0]).is_nested:
        return Value(f"list_sort({items}, 'ASC', 'NULLS FIRST')", items.type)
    keyed = f"list_transform({items}, lambda item: {{key: {nulls_smallest(Value('item', element))}, item: item}})"
    return Value(f"list_transform(list_sort({keyed}), lambda pair: pair.item)", items.type)


@section.function("sort_array_by", "array string! string!*")
def _sort_array_by(records: Value, *words: Value) -> Value:
    """Ties keep their order, in either direction."""
    names = [word.literal.lower() for word in words]
    direction = names.pop() if names[1:] and names[-1] in ("asc", "desc") else "asc"
    item = Value("item", records.type.children[0])
    keys = ", ".join(nulls_smallest(field(item, constant(name))) for name in names)
    place = "place" if direction == "asc" else "-place"
    keyed = f"list_transform($0, lambda item, place: {{key: row({keys}, {place}), item: item}})"
    return Value(
        fill(f"list_transform(list_sort({keyed}, '{direction}'), lambda pair: pair.item)", records), records.type
    )


def _computed(*arrays: Value) -> None:
    if any(array.is_column for array in arrays):
        raise unsupported("this function on a table's own array column, where Hive's answer depends on the file format")


def _extreme(function: str, items: Value) -> Value:
    _computed(items)
    return Value(f"{function}({items})", items.type.children[0])


section.function("array_min", "array")(partial(_extreme, "list_min"))
section.function("array_max", "array")(partial(_extreme, "list_max"))


def first_occurrences(items: str) -> str:
    return fill("list_filter($0, lambda item, place: list_position($0, item) = place)", items)


def without_repeats(items: str) -> str:
    """For lists without NULL whose order is open. Short ones keep it, as they tend to in Hive."""
    return fill(f"CASE WHEN len($0) > {_SHORT_LIST} THEN list_distinct($0) ELSE {first_occurrences('$0')} END", items)


@section.function("array_distinct", "array")
def _array_distinct(items: Value) -> Value:
    return Value(first_occurrences(items.sql), items.type)


def _combine(template: str, left: Value, right: Value) -> Value:
    if left.type != right.type:
        raise QueryError(f"Argument type mismatch: {left.type} and {right.type} differ.")
    _computed(left, right)
    combined = fill(f"CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN {template} END", left, right)
    return Value(first_occurrences(combined), left.type)


_KEEP = "list_filter($0, lambda item: list_position($1, item) IS {} NULL)"
section.function("array_union", "array array")(partial(_combine, "list_concat($0, $1)"))
section.function("array_intersect", "array array")(partial(_combine, _KEEP.format("NOT")))
section.function("array_except", "array array")(partial(_combine, _KEEP.format("")))


@section.function("array_remove", "array any")
def _array_remove(items: Value, item: Value) -> Value:
    _computed(items)
    template = "CASE WHEN $1 IS NOT NULL THEN list_filter($0, lambda item: item IS DISTINCT FROM $1) END"
    return Value(fill(template, items, _element(items, item)), items.type)


@section.function("array_slice", "array int! int!")
def _array_slice(items: Value, start: Value, length: Value) -> Value:
    if start.literal < 0 or length.literal < 0:
        raise unsupported("array_slice with a negative start or length")
    end = start.literal + length.literal
    return Value(fill(f"list_slice($0, {start.literal + 1}, if(len($0) < {end}, 0, {end}))", items), items.type)


@section.function("array_join", "array string! string!?")
def _array_join(items: Value, separator: Value, for_null: Value | None = None) -> Value:
    if not (items.type.children[0].is_integer or items.type.children[0] == STRING):
        raise unsupported(f"array_join of {items.type}")
    texts = f"list_transform($0, lambda item: coalesce(CAST(item AS VARCHAR), {for_null or 'NULL'}))"
    joined = f"coalesce(list_aggregate({texts}, 'string_agg', {separator}), '')"
    return Value(fill(f"CASE WHEN len($0) > 0 THEN {joined} END", items), STRING)
