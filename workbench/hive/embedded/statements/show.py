"""`SHOW`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from workbench.errors import QueryError
from workbench.hive.embedded.model import Field, Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.answers import escaped, text_column, text_rows
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import matching, read_spec, selected
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import quote_name

_ON_THE_CLUSTER_ONLY = (
    "FUNCTIONS", "LOCKS", "COMPACTIONS", "TRANSACTIONS", "CONF", "TABLE EXTENDED", "MATERIALIZED VIEWS", "ROLES",
    "CURRENT ROLES", "ROLE GRANT", "GRANT", "PRINCIPALS", "CONNECTORS", "RESOURCE",
)  # fmt: skip


def show(state: State, cursor: Cursor) -> QueryResult:
    if phrase := cursor.sees(*_ON_THE_CLUSTER_ONLY):
        raise unsupported(f"SHOW {phrase}")
    with state.catalog.reading():
        return _SUBJECTS[cursor.expect(*_SUBJECTS)](state, cursor)


def _read_pattern(cursor: Cursor) -> Callable[[str], object]:
    """Hive 4 takes the wildcards of LIKE here, and no longer `*` and `|`."""
    if not cursor.take("LIKE") and cursor.peek().kind == "end":
        return bool
    pattern = cursor.string() if cursor.peek().kind == "string" else cursor.identifier("a pattern")
    cursor.end()
    parts = re.findall(r"\\[%_]|.", pattern.lower(), re.DOTALL)
    return re.compile("".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)).fullmatch


def _databases(state: State, cursor: Cursor) -> QueryResult:
    if not cursor.sees("LIKE"):
        cursor.end("expected LIKE")
    return text_column("database_name", filter(_read_pattern(cursor), state.catalog.database_names()))


def _listed_tables(state: State, cursor: Cursor) -> list[Table]:
    database = state.require_database(cursor.database_name() if cursor.take("IN", "FROM") else state.database)
    if cursor.sees("WHERE"):
        raise unsupported("SHOW TABLES ... WHERE")
    fits = _read_pattern(cursor)
    return list({table.name: table for table in state.catalog.tables(database.name) if fits(table.name)}.values())


def _tables(state: State, cursor: Cursor) -> QueryResult:
    return text_column("tab_name", (table.name for table in _listed_tables(state, cursor)))


def _tables_and_kinds(state: State, cursor: Cursor) -> QueryResult:
    return text_rows(["tab_name", "table_type"], ((table.name, table.kind) for table in _listed_tables(state, cursor)))


def _views(state: State, cursor: Cursor) -> QueryResult:
    return text_column("tab_name", (table.name for table in _listed_tables(state, cursor) if table.is_view))


def _columns(state: State, cursor: Cursor, arrange: Callable[[Iterable[str]], list[str]] = list) -> QueryResult:
    cursor.expect("IN", "FROM")
    name = cursor.table_name()
    if cursor.take("IN", "FROM"):
        name = name._replace(database=cursor.database_name())
    pattern = cursor.string() if cursor.take("LIKE") or cursor.peek().kind == "string" else "*"
    cursor.end()
    fits = re.compile(re.escape(pattern.lower()).replace(r"\*", ".*").replace(r"\|", "|")).fullmatch
    return text_column("field", arrange(field.name for field in state.require_table(name).fields if fits(field.name)))


def _partitions(state: State, cursor: Cursor) -> QueryResult:
    table = state.require_table(cursor.table_name())
    if not table.partition_keys:
        raise QueryError(f"Table {table} is not a partitioned table.")
    partitions = matching(state, table, read_spec(cursor))
    if cursor.sees("WHERE", "ORDER BY", "LIMIT"):
        partitions = selected(state, table, partitions, cursor.rest())
    else:
        cursor.end()
    return text_column("partition", (table.partition_name(partition.values) for partition in partitions))


def shown_properties(table: Table) -> dict[str, str]:
    """With those that Hive adds itself, apart from statistics."""
    added = {"bucketing_version": "2"} | ({} if table.temporary else {"transient_lastDdlTime": str(table.created)})
    return dict(sorted({**added, **table.properties}.items()))


def _properties(state: State, cursor: Cursor) -> QueryResult:
    table = state.require_table(cursor.table_name())
    names = cursor.listed(cursor.string) if cursor.sees("(") else []
    cursor.end()
    properties = shown_properties(table)
    if statistics := {"numFiles", "numRows", "rawDataSize", "totalSize", "numPartitions"}.intersection(names):
        raise unsupported(f"table statistics such as {min(statistics)}")
    rows = [
        (name, properties[name]) if name in properties else (f"Table {table} does not have property: {name}", None)
        for name in names or properties
    ]
    return text_rows(["prpt_name", "prpt_value"], rows)


def _create_database(state: State, cursor: Cursor) -> QueryResult:
    database = state.require_database(cursor.database_name())
    cursor.end()
    lines = [f"CREATE DATABASE `{database.name}`"]
    lines += ["COMMENT", f"  {_quoted(database.comment)}"] if database.comment else []
    lines += ["LOCATION", f"  {_quoted(state.fs.uri(database.location))}"]
    lines += ["WITH DBPROPERTIES (", *_property_lines(database.properties)] if database.properties else []
    return text_column("createdb_stmt", lines)


def _create_table(state: State, cursor: Cursor) -> QueryResult:
    is_qualified = cursor.peek(1).text == "."
    table = state.require_table(cursor.table_name())
    cursor.end()
    if table.is_view:
        raise unsupported("SHOW CREATE TABLE of a view, which Hive rewrites; DESCRIBE FORMATTED gives its query")
    name = f"`{table.database}`.`{table.name}`" if is_qualified else f"`{table.name}`"
    return text_column("createtab_stmt", _definition_lines(table, name, state.fs.uri(table.location)))


def _definition_lines(table: Table, name: str, uri: str) -> Iterator[str]:
    storage, properties = table.storage, shown_properties(table)
    kind = "TEMPORARY " * table.temporary + "EXTERNAL " * (table.kind == "EXTERNAL_TABLE")
    yield f"CREATE {kind}TABLE {name}("
    yield from _field_lines(storage.fields)
    if "comment" in properties:
        yield f"COMMENT {_quoted(properties.pop('comment'))}"
    if table.partition_keys:
        yield "PARTITIONED BY ( "
        yield from _field_lines(table.partition_keys)
    if buckets := table.buckets:
        yield from ["CLUSTERED BY (", *_items([f"`{column}`" for column in buckets.columns], ")")]
        if buckets.order:
            order = [f"`{column}` {'ASC' if ascends else 'DESC'}" for column, ascends in buckets.order.items()]
            yield from ["SORTED BY ( ", *_items(order, ") ")]
        yield f"INTO {buckets.count} BUCKETS"
    yield from ["ROW FORMAT SERDE ", f"  {_quoted(storage.serde)} "]
    if parameters := {
        key: value for key, value in storage.parameters.items() if (key, value) != ("serialization.format", "1")
    }:
        yield from ["WITH SERDEPROPERTIES ( ", *_property_lines(parameters, ") ")]
    yield from ["STORED AS INPUTFORMAT ", f"  {_quoted(storage.input_format)} "]
    yield from ["OUTPUTFORMAT ", f"  {_quoted(storage.output_format)}", "LOCATION", f"  {_quoted(uri)}"]
    properties.pop("EXTERNAL", None)
    yield from ["TBLPROPERTIES (", *_property_lines(properties)]


def _field_lines(fields: Sequence[Field]) -> list[str]:
    def spelled(field: Field) -> str:
        kind = re.sub(",(?=`)", ", ", field.type.ddl)
        return f"{quote_name(field.name)} {kind}" + (f" COMMENT {_quoted(field.comment)}" if field.comment else "")

    return _items(list(map(spelled, fields)), ")")


def _property_lines(properties: Mapping[str, str], closing: str = ")") -> list[str]:
    return _items([f"{_quoted(name)}={_quoted(value)}" for name, value in sorted(properties.items())], closing)


def _items(items: Sequence[str], closing: str) -> list[str]:
    return [*(f"  {item}, " for item in items[:-1]), f"  {items[-1]}{closing}"]


def _quoted(text: str) -> str:
    return "'" + escaped(text, quote="'").replace(";", r"\;") + "'"


_SUBJECTS: dict[str, Callable[[State, Cursor], QueryResult]] = {
    "DATABASES": _databases,
    "SCHEMAS": _databases,
    "TABLES": _tables,
    "EXTENDED TABLES": _tables_and_kinds,
    "VIEWS": _views,
    "COLUMNS": _columns,
    "SORTED COLUMNS": lambda state, cursor: _columns(state, cursor, sorted),
    "PARTITIONS": _partitions,
    "TBLPROPERTIES": _properties,
    "CREATE TABLE": _create_table,
    "CREATE DATABASE": _create_database,
    "CREATE SCHEMA": _create_database,
}
