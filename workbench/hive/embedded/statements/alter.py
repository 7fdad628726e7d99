"""`ALTER TABLE` and `ALTER VIEW`."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.formats import registry
from workbench.hive.embedded.model import TRANSLATED, Field, Partition, Storage, Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements import clauses, partitions
from workbench.hive.embedded.statements.create import check_definition, checked_properties, define_view
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import Spec, matching, read_spec, require_partition
from workbench.hive.types import HiveType
from workbench.storage.paths import is_within

_CHECKS_TYPES = "hive.metastore.disallow.incompatible.col.type.changes"
_NUMBERS = ("TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE")
_ON_THE_CLUSTER_ONLY = (
    "COMPACT", "EXCHANGE", "ARCHIVE", "UNARCHIVE", "UPDATE", "SKEWED", "NOT SKEWED", "NOT STORED", "SET SKEWED",
    "SET OWNER", "SET PARTITION", "PARTITION COLUMN", "DROP CONSTRAINT", "CONVERT", "EXECUTE", "CREATE",
)  # fmt: skip


def alter_table(state: State, cursor: Cursor, *, view: bool = False) -> None:
    """What follows the table's name is read while the catalog is held; a mistake in it undoes the whole change."""
    name = cursor.table_name()
    with state.changing():
        table = state.require_table(name)
        if table.is_view != view:
            command = (
                "a view you need to use the ALTER VIEW"
                if table.is_view
                else "a base table you need to use the ALTER TABLE"
            )
            raise QueryError(f"To alter {command} command.")
        if view and (cursor.take("AS") or cursor.sees("SELECT", "WITH")):
            state.catalog.put_table(define_view(state, name, cursor.rest(), [], table.properties))
            return
        if phrase := cursor.sees(*_ON_THE_CLUSTER_ONLY):
            raise unsupported(f"ALTER TABLE ... {phrase}")
        spec = [] if view else read_spec(cursor)
        actions = _OF_PARTITIONS if spec else _OF_VIEWS if view else _OF_VIEWS | _OF_TABLES
        phrase = cursor.take(*actions) or cursor.fail(f"expected one of {', '.join(actions)}")
        actions[phrase](state, cursor, table, spec)
        cursor.end()


def _rename(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    name = cursor.table_name()
    location = state.default_location(name)
    if state.catalog.table(name.database, name.table, temporary=table.temporary):
        raise QueryError(f"Unable to alter table: the new table {name} already exists.")
    is_in_warehouse = table.kind == "MANAGED_TABLE" or (table.owns_data and TRANSLATED in table.properties)
    if table.temporary or not is_in_warehouse or location == table.location:
        location = table.location
    else:
        state.change.move_directory(table.location, location)
    renamed = replace(table, database=name.database, name=name.table, location=location)
    own_partitions = state.catalog.partitions(table) if table.partition_keys else []
    state.catalog.delete_table(table)
    state.change.emptied.append(str(table))
    state.catalog.put_table(renamed)
    for partition in own_partitions:
        if is_within(partition.location, table.location):
            moved = posixpath.join(location, posixpath.relpath(partition.location, table.location))
            partition = replace(partition, location=posixpath.normpath(moved))
        state.catalog.put_partition(renamed, partition)


def _set_properties(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    given = checked_properties(cursor.properties())
    table = replace(table, properties={**table.properties, **given})
    if "EXTERNAL" in given and not table.is_view:
        table = replace(table, kind="EXTERNAL_TABLE" if given["EXTERNAL"].lower() == "true" else "MANAGED_TABLE")
    state.catalog.put_table(table)


def _unset_properties(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    may_be_missing, names = cursor.take("IF EXISTS"), cursor.listed(cursor.string)
    if (missing := [name for name in names if name not in table.properties]) and not may_be_missing:
        raise QueryError(f"The property {missing[0]} does not exist in {table}. Use UNSET TBLPROPERTIES IF EXISTS.")
    kept = {name: value for name, value in table.properties.items() if name not in names}
    state.catalog.put_table(replace(table, properties=kept))


def _set_location(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    text = cursor.string()
    if not text.startswith("/") and ":/" not in text:
        raise QueryError(f"{text} is not absolute. Give the whole path.")
    location = state.path(text)
    state.change.check_directory(location)
    if spec:
        state.catalog.put_partition(table, replace(require_partition(state, table, spec), location=location))
    else:
        state.catalog.put_table(replace(table, location=location))


def _change_storage(
    state: State, table: Table, spec: Spec, change: Callable[[Storage], Storage], cascade: bool = False
) -> None:
    """Change the storage of the partitions in `spec`, or of the table. Partitions follow a table only on `cascade`."""
    own: Sequence[Partition] = matching(state, table, spec) if table.partition_keys else []
    changed = table if spec else replace(table, storage=change(table.storage))
    if spec and not own:
        raise QueryError(f"Partition not found in {table}.")
    check_definition(changed)
    state.catalog.put_table(changed)
    for partition in own:
        storage = partition.storage or table.storage
        state.catalog.put_partition(
            changed, replace(partition, storage=change(storage) if spec or cascade else storage)
        )


def _set_serde(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    serde = cursor.string()
    given = cursor.properties() if cursor.take("WITH SERDEPROPERTIES") else {}
    _change_storage(state, table, spec, lambda old: replace(old, serde=serde, parameters={**old.parameters, **given}))


def _set_serde_properties(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    given = cursor.properties()
    _change_storage(state, table, spec, lambda old: replace(old, parameters={**old.parameters, **given}))


def _unset_serde_properties(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    names = cursor.listed(cursor.string)

    def change(old: Storage) -> Storage:
        return replace(old, parameters={name: value for name, value in old.parameters.items() if name not in names})

    _change_storage(state, table, spec, change)


def _set_file_format(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    new = clauses.read_file_format(cursor)
    if cursor.take("SERDE"):
        new = replace(new, serde=cursor.string())
    if table.storage.serde == registry.ORC.serde != new.serde:
        raise QueryError(f"Changing file format (from ORC) is not supported for table {table}.")
    _change_storage(state, table, spec, lambda old: replace(new, fields=old.fields, parameters=old.parameters))


def _set_columns(
    state: State, cursor: Cursor, table: Table, spec: Spec, change: Callable[[list[Field]], list[Field]]
) -> None:
    def with_columns(old: Storage) -> Storage:
        fields = change(list(old.fields))
        for before, after in zip(old.fields, fields, strict=False):
            if not _may_become(before.type, after.type) and state.settings.is_on(_CHECKS_TYPES):
                raise QueryError(
                    "Unable to alter table. The following columns have types incompatible with the existing columns "
                    f"in their respective positions: {after.name} ({before.type} cannot become {after.type})."
                )
        return replace(old, fields=tuple(fields))

    cascade = cursor.take("CASCADE", "RESTRICT") == "CASCADE"
    if cascade and not table.partition_keys:
        raise QueryError("Alter table with non-partitioned table does not support cascade.")
    _change_storage(state, table, spec, with_columns, cascade)


def _may_become(old: HiveType, new: HiveType) -> bool:
    if old.kind in _NUMBERS and new.kind in _NUMBERS:
        return _NUMBERS.index(old.kind) <= _NUMBERS.index(new.kind)
    return old.kind == new.kind or (new.is_text and (old.is_text or old.is_numeric or old.is_temporal))


def _add_columns(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    added = clauses.read_fields(cursor)
    _set_columns(state, cursor, table, spec, lambda fields: [*fields, *added])


def _replace_columns(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    fields = clauses.read_fields(cursor)
    if table.storage.serde not in (registry.TEXT.serde, registry.ORC.serde, registry.PARQUET.serde):
        raise QueryError(f"Replace columns is not supported for table {table}. SerDe may be incompatible.")
    if table.storage.serde == registry.ORC.serde and len(fields) < len(table.storage.fields):
        raise QueryError(f"Replacing columns cannot drop columns for the ORC table {table}.")
    _set_columns(state, cursor, table, spec, lambda _: list(fields))


def _change_column(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    cursor.take("COLUMN")
    old_name, new = cursor.identifier("a column name"), clauses.read_field(cursor)
    move = cursor.take("FIRST", "AFTER")
    after = cursor.identifier("a column name") if move == "AFTER" else ""
    if move and table.storage.serde == registry.ORC.serde:
        raise QueryError(f"Reordering columns is not supported for the ORC table {table}.")

    def place(fields: list[Field], name: str) -> int:
        names = [field.name for field in fields]
        if name not in names:
            raise QueryError(f"Invalid column reference {name}: {table} has {', '.join(names)}.")
        return names.index(name)

    def change(fields: list[Field]) -> list[Field]:
        at = place(fields, old_name)
        old = fields.pop(at)
        if move:
            at = place(fields, after) + 1 if after else 0
        default = old.default if new.default == "NULL" else new.default
        fields.insert(at, Field(new.name, new.type, new.comment or old.comment, new.not_null or old.not_null, default))
        return fields

    _set_columns(state, cursor, table, spec, change)


def _set_buckets(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    cursor.index -= 2
    changed = replace(table, buckets=None if cursor.take("NOT CLUSTERED") else clauses.read_buckets(cursor))
    check_definition(changed)
    state.catalog.put_table(changed)


def _add(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    if cursor.take("COLUMNS"):
        _add_columns(state, cursor, table, spec)
    elif cursor.sees("CONSTRAINT"):
        clauses.read_constraint(cursor)
    else:
        partitions.add_partitions(state, cursor, table)


def _concatenate(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    """Merging files changes no answer."""
    if table.storage.serde != registry.ORC.serde:
        raise QueryError("Only RCFile and ORCFile Formats are supported by CONCATENATE.")


Action = Callable[[State, Cursor, Table, Spec], None]

_OF_VIEWS: dict[str, Action] = {
    "RENAME TO": _rename,
    "SET TBLPROPERTIES": _set_properties,
    "UNSET TBLPROPERTIES": _unset_properties,
}
_OF_STORAGE: dict[str, Action] = {
    "CHANGE": _change_column,
    "REPLACE COLUMNS": _replace_columns,
    "SET LOCATION": _set_location,
    "SET SERDE": _set_serde,
    "SET SERDEPROPERTIES": _set_serde_properties,
    "UNSET SERDEPROPERTIES": _unset_serde_properties,
    "SET FILEFORMAT": _set_file_format,
    "CONCATENATE": _concatenate,
}
_OF_PARTITIONS = _OF_STORAGE | {"ADD COLUMNS": _add_columns, "RENAME TO": partitions.rename_partition}
_OF_TABLES = _OF_STORAGE | {
    "ADD": _add,
    "DROP": partitions.drop_partitions,
    "CLUSTERED BY": _set_buckets,
    "NOT CLUSTERED": _set_buckets,
    "TOUCH": lambda state, cursor, table, spec: None,
}
