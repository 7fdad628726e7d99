"""`DESCRIBE`, in Hive's own layout, since people and programs read it by position."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence

from workbench.errors import QueryError
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.model import Field, Partition, Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.answers import Row, escaped, text_rows
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import read_spec, require_partition
from workbench.hive.embedded.statements.show import shown_properties
from workbench.hive.engine import QueryResult

_HEADINGS = ["col_name", "data_type", "comment"]
_GAP = ("", None, None)


def describe(state: State, cursor: Cursor) -> QueryResult:
    if cursor.take("DATABASE", "SCHEMA"):
        return _database(state, cursor)
    if cursor.sees("FUNCTION"):
        raise unsupported("DESCRIBE FUNCTION")
    style = cursor.take("FORMATTED", "EXTENDED")
    name, spec = cursor.table_name(), read_spec(cursor)
    path = [] if cursor.peek().kind == "end" else [cursor.identifier("a column name")]
    while cursor.take("."):
        path.append(cursor.identifier("a field name"))
    cursor.end()
    with state.catalog.reading():
        table = state.require_table(name)
        partition = require_partition(state, table, spec) if spec else None
    if path:
        if style == "FORMATTED":
            raise unsupported("column statistics")
        return text_rows(_HEADINGS, _column(table, path))
    storage = (partition and partition.storage) or table.storage
    rows = _field_rows([*storage.fields, *(() if style == "FORMATTED" else table.partition_keys)])
    if table.partition_keys:
        rows += [_GAP, ("# Partition Information", None, None), ("# col_name", "data_type", "comment")]
        rows += _field_rows(table.partition_keys)
    location = "" if table.is_view else state.fs.uri(partition.location if partition else table.location)
    if style == "FORMATTED":
        rows += _details(table, partition, location, state.fs.user)
        rows += _storage_details(table, partition)
    elif style == "EXTENDED":
        if partition:
            raise unsupported("DESCRIBE EXTENDED of a partition; DESCRIBE FORMATTED says the same")
        rows += [_GAP, ("Detailed Table Information", _thrift_text(table, location, state.fs.user), "")]
    return text_rows(_HEADINGS, rows)


def _database(state: State, cursor: Cursor) -> QueryResult:
    extended = cursor.take("EXTENDED")
    database = state.require_database(cursor.database_name())
    cursor.end()
    uri = state.fs.uri(database.location)
    owner, owner_type = ("public", "ROLE") if database.name == "default" else (state.fs.user, "USER")
    facts = {
        "db_name": database.name,
        "comment": database.comment,
        "location": uri,
        "managedlocation": uri,
        "owner_name": owner,
        "owner_type": owner_type,
        "connector_name": "",
        "remote_dbname": "",
    }
    if extended:
        facts["parameters"] = _java_map(database.properties) if database.properties else ""
    return text_rows(list(facts), [list(facts.values())])


def _field_rows(fields: Sequence[Field]) -> list[Row]:
    return [(field.name, str(field.type), field.comment) for field in fields]


def _column(table: Table, path: Sequence[str]) -> list[Row]:
    members = {field.name: field.type for field in table.fields}
    for name in path:
        if name not in members:
            raise QueryError(f"Cannot find the field {name} among {', '.join(members)}.")
        kind = members[name]
        members = dict(kind.fields) if kind.kind == "STRUCT" else {}
    return [(name, str(member), "from deserializer") for name, member in (members or {path[-1]: kind}).items()]


def _details(table: Table, partition: Partition | None, location: str, user: str) -> Iterator[Row]:
    times = {
        "CreateTime": time.strftime("%a %b %d %H:%M:%S UTC %Y", time.gmtime(table.created)),
        "LastAccessTime": "UNKNOWN",
    }
    if partition:
        facts = {"Partition Value": _java_list(partition.values), "Database": table.database, "Table": table.name}
        yield from _section("Detailed Partition Information", facts | times | {"Location": location})
        return
    facts = {"Database": table.database, "OwnerType": "USER", "Owner": user, **times, "Retention": "0"}
    facts |= {"Location": location} if location else {}
    yield from _section("Detailed Table Information", facts | {"Table Type": table.kind})
    yield from _parameters("Table Parameters:", shown_properties(table))


def _storage_details(table: Table, partition: Partition | None) -> Iterator[Row]:
    storage = (partition and partition.storage) or table.storage
    count, columns, order = _bucket_facts(table)
    facts = {
        "SerDe Library": storage.serde or "null",
        "InputFormat": storage.input_format or registry.TEXT.input_format,
        "OutputFormat": storage.output_format or registry.TEXT.output_format,
        "Compressed": "No",
        "Num Buckets": count,
        "Bucket Columns": columns,
        "Sort Columns": order,
    }
    yield from _section("Storage Information", facts)
    if table.view:
        first, *others = table.view.query.split("\n")
        yield from _section("View Information", {"Original Query": first})
        yield from (("", " " * 20, line) for line in others)
    else:
        yield from _parameters("Storage Desc Params:", storage.parameters)


def _bucket_facts(table: Table) -> tuple[str, str, str]:
    if not table.buckets:
        return "-1", "[]", "[]"
    order = [f"Order(col:{column}, order:{ascends:d})" for column, ascends in table.buckets.order.items()]
    return str(table.buckets.count), _java_list(table.buckets.columns), _java_list(order)


def _section(title: str, facts: Mapping[str, str]) -> list[Row]:
    return [
        _GAP,
        (f"# {title}", None, None),
        *((f"{name + ':':20}", f"{fact:20}", None) for name, fact in facts.items()),
    ]


def _parameters(title: str, values: Mapping[str, str]) -> list[Row]:
    return [
        (title, None, None),
        *(("", f"{name:20}", f"{escaped(value):20}") for name, value in sorted(values.items())),
    ]


def _thrift_text(table: Table, location: str, user: str) -> str:
    def schema(fields: Sequence[Field]) -> str:
        return _java_list([f"FieldSchema(name:{f.name}, type:{f.type}, comment:{f.comment or 'null'})" for f in fields])

    storage, (count, columns, order) = table.storage, _bucket_facts(table)
    return escaped(
        f"Table(tableName:{table.name}, dbName:{table.database}, owner:{user}, createTime:{table.created}, "
        f"lastAccessTime:0, retention:0, sd:StorageDescriptor(cols:{schema(storage.fields)}, "
        f"location:{location or 'null'}, inputFormat:{storage.input_format or registry.TEXT.input_format}, "
        f"outputFormat:{storage.output_format or registry.TEXT.output_format}, compressed:false, numBuckets:{count}, "
        f"serdeInfo:SerDeInfo(name:null, serializationLib:{storage.serde or 'null'}, "
        f"parameters:{_java_map(storage.parameters)}), bucketCols:{columns}, sortCols:{order}), "
        f"partitionKeys:{schema(table.partition_keys)}, parameters:{_java_map(shown_properties(table))}, "
        f"viewOriginalText:{table.view.query if table.view else 'null'}, tableType:{table.kind})"
    )


def _java_list(items: Sequence[str]) -> str:
    return f"[{', '.join(items)}]"


def _java_map(values: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{name}={value}" for name, value in sorted(values.items())) + "}"
