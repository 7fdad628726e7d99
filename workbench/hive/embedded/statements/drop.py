"""`DROP TABLE`, `DROP VIEW` and `TRUNCATE`."""

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import matching, read_spec


def drop_table(state: State, cursor: Cursor, *, view: bool = False) -> None:
    if_exists = cursor.take("IF EXISTS")
    name = cursor.table_name()
    if not view:
        cursor.take("PURGE")
    cursor.end()
    with state.changing():
        may_be_missing = if_exists or state.settings.is_on("hive.exec.drop.ignorenonexistent")
        table = state.catalog.table(name.database, name.table) if may_be_missing else state.require_table(name)
        if table and table.is_view == view:
            state.change.drop(table)
        elif table and not if_exists:
            raise QueryError(
                "Cannot drop a base table with DROP VIEW." if view else "Cannot drop a view with DROP TABLE."
            )


def truncate(state: State, cursor: Cursor) -> None:
    cursor.take("TABLE")
    name, spec = cursor.table_name(), read_spec(cursor)
    if cursor.sees("COLUMNS"):
        raise unsupported("truncating single columns")
    forced = cursor.take("FORCE")
    cursor.end()
    with state.changing():
        table = state.require_table(name)
        if table.is_view or not (table.owns_data or forced):
            raise QueryError(f"Cannot truncate non-managed table {table}.")
        partitions = matching(state, table, spec)
        if not partitions and len(spec) == len(table.partition_keys):
            raise QueryError(f"Partition not found in {table}.")
        for partition in partitions:
            state.change.empty(partition.location)
        state.change.emptied.append(str(table))
