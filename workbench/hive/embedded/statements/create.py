"""`CREATE TABLE` in all its forms, and `CREATE VIEW`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.change import Staged
from workbench.hive.embedded.compiling import Scope, project
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.model import PURGE, TRANSLATED, Field, Storage, Table, View
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import Name, State
from workbench.hive.embedded.statements import clauses
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.writing import stage
from workbench.hive.types import Column

NO_TRANSACTIONS = (
    "Transactional (ACID) tables, and with them UPDATE, DELETE and MERGE, need a transaction manager that supports "
    "them, and this Hive has none. Rewrite the rows with INSERT OVERWRITE TABLE ... SELECT."
)
_CLAUSE_ORDER = (
    "the clauses go in the order COMMENT, PARTITIONED BY, CLUSTERED BY, ROW FORMAT (FIELDS, COLLECTION ITEMS, "
    "MAP KEYS, LINES, NULL), STORED AS, LOCATION, TBLPROPERTIES, AS SELECT"
)


def create_table(state: State, cursor: Cursor) -> None:
    temporary = bool(cursor.take("TEMPORARY"))
    if cursor.sees("FUNCTION", "MACRO"):
        raise unsupported(f"CREATE TEMPORARY {cursor.peek().keyword}")
    if cursor.sees("TRANSACTIONAL", "MANAGED"):
        raise QueryError(NO_TRANSACTIONS)
    external = bool(cursor.take("EXTERNAL"))
    cursor.expect("TABLE")
    may_exist = bool(cursor.take("IF NOT EXISTS"))
    name = cursor.table_name()
    table = Table(
        database=name.database,
        name=name.table,
        kind="MANAGED_TABLE" if temporary and not external else "EXTERNAL_TABLE",
        storage=clauses.file_format(state.settings.text("hive.default.fileformat").upper()),
        temporary=temporary,
    )
    is_copy = bool(cursor.take("LIKE"))
    table, key_names = (_read_copy(state, cursor, table), []) if is_copy else _read_layout(cursor, table)
    location = state.path(cursor.string()) if cursor.take("LOCATION") else ""
    properties = cursor.properties() if cursor.take("TBLPROPERTIES") else {}
    query = cursor.rest() if not is_copy and cursor.take("AS") else ""
    if not query:
        cursor.end(_CLAUSE_ORDER)

    default_location = state.default_location(name)
    table = replace(
        table,
        location=location or (state.workspace.lasting() if temporary else default_location),
        properties={**table.properties, **checked_properties(properties), **_ownership(external, temporary)},
    )
    if external and any(field.not_null or field.default != "NULL" for field in table.fields):
        raise QueryError("Constraints such as NOT NULL and DEFAULT are disallowed with external tables.")
    if _is_taken(state, table, may_exist):
        return
    staged: Staged = {}
    if query:
        if location and state.fs.is_dir(location) and state.fs.data_files(location):
            raise QueryError(f"CREATE TABLE AS SELECT cannot create a table in a non-empty directory: {location}")
        table, staged = _select_into(state, table, query, key_names)
    elif key_names:
        raise QueryError("Partition columns need types, as in PARTITIONED BY (year INT).")
    check_definition(table)
    _check_defaults(state, table.fields)
    if table.storage.serde == registry.AVRO.serde:
        kinds = (column.type for column in registry.format_of(table.storage, table.properties).columns)
        fields = tuple(field._replace(type=kind) for field, kind in zip(table.storage.fields, kinds, strict=True))
        table = replace(table, storage=replace(table.storage, fields=fields))
    with state.changing():
        if not _is_taken(state, table, may_exist):
            state.change.make_directory(table.location)
            state.catalog.put_table(table)
            if query:
                state.change.empty(table.location)
                state.change.publish(table, staged, overwrite=False)


def checked_properties(properties: Mapping[str, str]) -> Mapping[str, str]:
    if properties.get("transactional", "").lower() == "true":
        raise QueryError(NO_TRANSACTIONS)
    return properties


def check_definition(table: Table) -> None:
    if not table.storage.fields and table.storage.serde != registry.AVRO.serde:
        raise QueryError("A table needs a list of columns, LIKE another table, or AS SELECT.")
    clauses.check_distinct(table.fields)
    for key in table.partition_keys:
        if key.type.is_nested:
            raise QueryError(f"Partition column must be of primitive type. Found {key.name} of type: {key.type}")
    for column in [*table.buckets.columns, *table.buckets.order] if table.buckets else []:
        if column not in (field.name for field in table.storage.fields):
            raise QueryError(f"Invalid column reference '{column}' in CLUSTERED BY or SORTED BY.")
    if not registry.format_of(table.storage, table.properties).columns:
        raise QueryError("An Avro table needs a list of columns.")


def _check_defaults(state: State, fields: Sequence[Field]) -> None:
    for field in fields:
        if field.default.upper() != "NULL":
            [(_, kind)] = Scope(state, state.database, types_only=True).compile(f"SELECT {field.default}").columns
            if kind != field.type:
                raise QueryError(f"Invalid type {kind} for the default value {field.default}: CAST it to {field.type}.")


def _read_layout(cursor: Cursor, table: Table) -> tuple[Table, list[str]]:
    """Also gives the partition columns that come without types, as they do before `AS SELECT`."""
    fields = clauses.read_fields(cursor) if cursor.sees("(") else ()
    comment = clauses.read_comment(cursor)
    keys: Sequence[Field] = ()
    key_names = []
    if cursor.take("PARTITIONED BY"):
        if cursor.peek(2).text in (",", ")"):
            key_names = cursor.column_names()
        else:
            keys = clauses.read_fields(cursor)
    buckets = clauses.read_buckets(cursor)
    if cursor.take("SKEWED BY"):  # It only guides the optimizer.
        cursor.column_names()
        cursor.expect("ON")
        cursor.skip_group()
        cursor.take("STORED AS DIRECTORIES")
    storage = replace(clauses.read_storage(cursor, table.storage), fields=fields)
    properties = {} if comment is None else {"comment": comment}
    return replace(table, storage=storage, partition_keys=keys, buckets=buckets, properties=properties), key_names


def _read_copy(state: State, cursor: Cursor, table: Table) -> Table:
    if cursor.sees("FILE") and cursor.peek(2).kind == "string":
        raise unsupported("CREATE TABLE LIKE FILE")
    source = state.require_table(cursor.table_name())
    is_restated = source.is_view or cursor.sees("ROW FORMAT", "STORED")
    storage = clauses.read_storage(cursor, table.storage) if is_restated else source.storage
    fields = tuple(Field(field.name, field.type, field.comment) for field in source.storage.fields)
    storage = replace(storage, fields=fields)
    return replace(table, storage=storage, partition_keys=source.partition_keys, buckets=source.buckets)


def _ownership(external: bool, temporary: bool) -> dict[str, str]:
    if external or temporary:
        return {"EXTERNAL": "TRUE"} if external else {}
    return {"EXTERNAL": "TRUE", TRANSLATED: "TRUE", PURGE: "TRUE"}


def _is_taken(state: State, table: Table, may_exist: bool) -> bool:
    with state.catalog.reading():
        state.require_database(table.database)
        # IF NOT EXISTS sees any table of the name, though without it a temporary table may hide a lasting one.
        found = state.catalog.table(table.database, table.name, temporary=None if may_exist else table.temporary)
    if found and not may_exist:
        raise QueryError(f"Table {table} already exists. DROP it first, or use IF NOT EXISTS.")
    return found is not None


def _select_into(state: State, table: Table, text: str, key_names: Sequence[str]) -> tuple[Table, Staged]:
    from workbench.hive.embedded.query.compiler import for_display

    if table.storage.fields:
        raise QueryError("CREATE TABLE AS SELECT command cannot specify the list of columns for the target table.")
    if table.partition_keys or table.buckets:
        raise QueryError(
            "CREATE TABLE AS SELECT takes no buckets, and partition columns by name alone: PARTITIONED BY (year)."
        )
    rows = Scope(state, state.database).compile(text)
    fields = _fields_of(for_display(rows).columns)
    places = {field.name: at for at, field in enumerate(fields)}
    if unknown := [name for name in key_names if name not in places]:
        raise QueryError(f"The partition column {unknown[0]} is not among the query's columns.")
    data = tuple(field for field in fields if field.name not in key_names)
    keys = tuple(fields[places[name]] for name in key_names)
    table = replace(table, storage=replace(table.storage, fields=data), partition_keys=keys)
    check_definition(table)
    rows = project(
        rows, [f"c{places[field.name]}" for field in table.fields], [Column(f.name, f.type) for f in table.fields]
    )
    return table, stage(state, rows, registry.format_of(table.storage, table.properties), [key.type for key in keys])


def _fields_of(columns: Sequence[Column], *, may_be_void: bool = False) -> list[Field]:
    for name, kind in columns:
        if re.search(r"\bvoid\b(?!:)", str(kind)) and not may_be_void:
            raise QueryError(f"CREATE TABLE AS SELECT creates a VOID type. Use CAST to give {name} a type.")
        if re.search(r"\binterval_\w+\b(?!:)", str(kind)):
            raise unsupported("keeping an interval in a table or view")
    return [Field(name, kind) for name, kind in columns]


def create_view(state: State, cursor: Cursor, *, replacing: bool = False) -> None:
    may_exist = bool(cursor.take("IF NOT EXISTS"))
    if may_exist and replacing:
        raise QueryError("Can't combine IF NOT EXISTS and OR REPLACE.")
    name = cursor.table_name()

    def heading() -> tuple[str, str]:
        return cursor.identifier("a column name"), clauses.read_comment(cursor) or ""

    headings = cursor.listed(heading) if cursor.sees("(") else []
    comment = clauses.read_comment(cursor)
    if cursor.sees("PARTITIONED ON"):
        raise unsupported("partitioned views")
    properties = {} if comment is None else {"comment": comment}
    properties |= cursor.properties() if cursor.take("TBLPROPERTIES") else {}
    cursor.expect("AS")
    view = define_view(state, name, cursor.rest(), headings, properties)
    with state.changing():
        old = state.catalog.table(name.database, name.table, temporary=False)
        if old and replacing and not old.is_view:
            raise QueryError(f"Existing table is not a view: {old}")
        if (old and replacing) or not _is_taken(state, view, may_exist):
            state.catalog.put_table(view)


def define_view(
    state: State, name: Name, query: str, headings: Sequence[tuple[str, str]], properties: Mapping[str, str]
) -> Table:
    scope = Scope(state, state.database, types_only=True, within_views=(str(name),))
    fields = _fields_of(scope.compile(query).columns, may_be_void=True)
    if headings and len(headings) != len(fields):
        raise QueryError(f"The view names {len(headings)} columns, but its query has {len(fields)}.")
    if headings:
        fields = [Field(name, field.type, comment) for (name, comment), field in zip(headings, fields, strict=True)]
    clauses.check_distinct(fields)
    for table in scope.used:
        if table.temporary:
            raise QueryError(f"View definition references temporary table {table}.")
    sources = {str(table): [field.name for field in table.fields] for table in scope.used}
    return Table(
        database=name.database,
        name=name.table,
        kind="VIRTUAL_VIEW",
        storage=Storage(fields=tuple(fields)),
        properties=properties,
        view=View(query.strip(), state.database, sources),
    )
