"""The clauses that describe columns and files, which several statements share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.model import Buckets, Field, Storage
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.statements.cursor import Cursor

_TABLE_CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK (")


def read_fields(cursor: Cursor) -> tuple[Field, ...]:
    """`(name type, ...)`"""
    fields = cursor.listed(lambda: read_constraint(cursor) if cursor.sees(*_TABLE_CONSTRAINTS) else read_field(cursor))
    return tuple(field for field in fields if field)


def read_field(cursor: Cursor) -> Field:
    position, name = cursor.position(), cursor.identifier("a column name")
    if "." in name or ":" in name:
        raise QueryError(f"{position}A column's name can hold neither '.' nor ':'.")
    if "," in name:
        raise unsupported("a comma in a column's name")
    field = Field(name, cursor.column_type())
    if cursor.take("CONSTRAINT"):
        cursor.identifier("a constraint's name")
    if cursor.take("NOT NULL"):
        field = field._replace(not_null=_is_enabled(cursor))
    elif cursor.take("DEFAULT"):
        default = cursor.constant()
        field = field._replace(default=default) if _is_enabled(cursor) else field
    elif cursor.sees("PRIMARY KEY", "UNIQUE", "REFERENCES", "CHECK"):
        read_constraint(cursor)
    return field._replace(comment=read_comment(cursor) or "")


def read_constraint(cursor: Cursor) -> None:
    """Hive takes keys only as remarks, so nothing is kept of them."""
    if cursor.take("CONSTRAINT"):
        cursor.identifier("a constraint's name")
    kind = cursor.sees("REFERENCES") or cursor.expect("PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK")
    if cursor.sees("("):
        cursor.skip_group()
    if cursor.take("REFERENCES"):
        cursor.table_name()
        cursor.column_names()
    if _is_enabled(cursor):
        if kind == "CHECK":
            raise unsupported("CHECK constraints")
        raise QueryError(f"Hive does not enforce keys. Leave {kind} out, or follow it with DISABLE NOVALIDATE.")


def _is_enabled(cursor: Cursor) -> bool:
    state = cursor.take("ENABLE", "ENFORCED", "DISABLE", "NOT ENFORCED")
    cursor.take("NOVALIDATE")
    cursor.take("RELY", "NORELY")
    return state not in ("DISABLE", "NOT ENFORCED")


def read_comment(cursor: Cursor) -> str | None:
    return cursor.string() if cursor.take("COMMENT") else None


def check_distinct(fields: Sequence[Field]) -> None:
    for name, uses in Counter(field.name for field in fields).items():
        if uses > 1:
            raise QueryError(f"Duplicate column name: {name}. A partition column is named in PARTITIONED BY alone.")


def read_buckets(cursor: Cursor) -> Buckets | None:
    if not cursor.take("CLUSTERED BY"):
        return None
    columns = cursor.column_names()

    def sort_key() -> tuple[str, bool]:
        return cursor.identifier("a column name"), cursor.take("ASC", "DESC") != "DESC"

    order = dict(cursor.listed(sort_key)) if cursor.take("SORTED BY") else {}
    cursor.expect("INTO")
    count = cursor.integer()
    cursor.expect("BUCKETS")
    return Buckets(count, columns, order)


def read_storage(cursor: Cursor, default: Storage) -> Storage:
    """`[ROW FORMAT ...] [STORED AS ...]`"""
    serde, parameters = read_row_format(cursor)
    if cursor.sees("STORED BY"):
        raise unsupported("storage handlers")
    storage = read_file_format(cursor) if cursor.take("STORED AS") else default
    parameters = {"serialization.format": "1", **storage.parameters, **parameters}
    return replace(storage, serde=serde or storage.serde, parameters=parameters)


def read_row_format(cursor: Cursor) -> tuple[str, dict[str, str]]:
    """The SerDe, if one is named, and its parameters."""
    if not cursor.take("ROW FORMAT"):
        return "", {}
    if cursor.expect("DELIMITED", "SERDE") == "SERDE":
        return cursor.string(), cursor.properties() if cursor.take("WITH SERDEPROPERTIES") else {}
    parameters = {}
    if cursor.take("FIELDS TERMINATED BY"):
        parameters["field.delim"] = parameters["serialization.format"] = cursor.string()
        if cursor.take("ESCAPED BY"):
            parameters["escape.delim"] = cursor.string()
    for phrase, name in (
        ("COLLECTION ITEMS TERMINATED BY", "collection.delim"),
        ("MAP KEYS TERMINATED BY", "mapkey.delim"),
        ("LINES TERMINATED BY", "line.delim"),
        ("NULL DEFINED AS", "serialization.null.format"),
    ):
        if cursor.take(phrase):
            parameters[name] = cursor.string()
    if parameters.get("line.delim", "\n") not in ("\n", "10"):
        raise QueryError(r"LINES TERMINATED BY only supports newline '\n', which reads Windows line ends too.")
    return "", parameters


def read_file_format(cursor: Cursor) -> Storage:
    if cursor.take("INPUTFORMAT"):
        input_format = cursor.string()
        cursor.expect("OUTPUTFORMAT")
        return replace(registry.TEXT, input_format=input_format, output_format=cursor.string())
    position = cursor.position()
    return file_format(cursor.next().keyword, position)


def file_format(name: str, position: str = "") -> Storage:
    if name in registry.ON_THE_CLUSTER_ONLY:
        raise unsupported(f"STORED AS {name}")
    if name not in registry.STORED_AS:
        raise QueryError(
            f"{position}Unrecognized file format in STORED AS clause: '{name}'. "
            "The usual ones are TEXTFILE, ORC, PARQUET, AVRO and JSONFILE."
        )
    return registry.STORED_AS[name]
