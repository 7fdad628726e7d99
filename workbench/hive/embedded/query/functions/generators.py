"""Functions that make rows, for `LATERAL VIEW`. Each gives its columns as arrays, which are unnested side by side."""

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions.json_text import member
from workbench.hive.embedded.query.functions.nested import array, field, map_keys, map_values
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.functions.urls import parse_url
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, constant
from workbench.hive.types import INT, VOID, array_of

section = Section("Table-generating functions", "generator")

Arrays = dict[str, Value]


@section.function("explode", "any")
def _explode(value: Value) -> Arrays:
    if value.type.kind == "MAP":
        return {"key": map_keys(value), "value": map_values(value)}
    if value.type.kind != "ARRAY":
        raise QueryError(f"explode() takes an array or a map as a parameter, not {value.type}. Use split on a string.")
    return {"col": value}


@section.function("posexplode", "array")
def _posexplode(items: Value) -> Arrays:
    return {"pos": Value(f"range(len({items}))::INT[]", array_of(INT)), "val": items}


@section.function("inline", "array")
def _inline(records: Value) -> Arrays:
    if records.type.children[0].kind != "STRUCT":
        raise QueryError(f"inline() takes an array of structs, not {records.type}.")
    return {name: field(records, constant(name)) for name in records.type.children[0].names}


@section.function("stack", "int! any any*")
def _stack(rows: Value, *values: Value) -> Arrays:
    if not 1 <= rows.literal <= len(values):
        raise unsupported("stack with fewer values than rows")
    width = -(-len(values) // rows.literal)
    columns = {}
    for index in range(width):
        cells = values[index::width]
        if len({cell.type for cell in cells} - {VOID}) > 1:
            raise QueryError(f"Wrong arguments: the values in column {index + 1} of stack differ in type.")
        columns[f"col{index}"] = array(*cells, *[Value("NULL", VOID)] * (rows.literal - len(cells)))
    return columns


@section.function("json_tuple", "string string string*")
def _json_tuple(text: Value, *keys: Value) -> Arrays:
    return {f"c{index}": array(member(text, key)) for index, key in enumerate(keys)}


@section.function("parse_url_tuple", "string string! string!*")
def _parse_url_tuple(url: Value, *parts: Value) -> Arrays:
    arguments = (map(constant, part.literal.split(":", 1)) for part in parts)
    return {f"c{index}": array(parse_url(url, *part)) for index, part in enumerate(arguments)}
