"""Adding, dropping and renaming partitions, by `ALTER TABLE` or `MSCK`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.model import DEFAULT_PARTITION, Partition, Table, unescape_path_name
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.statements.partition_specs import Spec, full_values, matching, read_spec, require_partition
from workbench.hive.types import HiveType
from workbench.storage.paths import is_hidden


def add_partitions(state: State, cursor: Cursor, table: Table) -> None:
    may_exist = cursor.take("IF NOT EXISTS")
    if not cursor.sees("PARTITION"):
        cursor.fail("expected COLUMNS (name type, ...) or PARTITION")
    existing = {partition.values for partition in state.catalog.partitions(table)}
    while spec := read_spec(cursor):
        values = full_values(state, table, spec)
        location = cursor.string() if cursor.take("LOCATION") else table.partition_name(values)
        location = state.path(location if re.match(r"/|\w+:/", location) else f"{table.location}/{location}")
        if values not in existing:
            existing.add(values)
            state.change.make_directory(location)
            state.catalog.put_partition(table, Partition(values, location))
        elif not may_exist:
            raise QueryError(f"Partition already exists: {table.partition_name(values)} of {table}.")


def drop_partitions(state: State, cursor: Cursor, table: Table, _: Spec) -> None:
    may_be_missing = cursor.take("IF EXISTS") or state.settings.is_on("hive.exec.drop.ignorenonexistent")

    def drop() -> None:
        if not cursor.sees("PARTITION"):
            cursor.fail("expected PARTITION. Hive drops a column by REPLACE COLUMNS, with those that stay")
        spec = read_spec(cursor, comparisons=True)
        if not all(term.operator for term in spec):
            cursor.fail("each partition column needs a value")
        partitions = matching(state, table, spec)
        if not (partitions or may_be_missing):
            raise QueryError(f"Partition not found in {table}.")
        for partition in partitions:
            state.catalog.delete_partition(table, partition)
            if table.owns_data:
                state.change.discard(partition.location)

    cursor.separated(drop)
    cursor.take("PURGE")
    state.change.emptied.append(str(table))


def rename_partition(state: State, cursor: Cursor, table: Table, spec: Spec) -> None:
    old, values = require_partition(state, table, spec), full_values(state, table, read_spec(cursor))
    new = replace(old, values=values)
    if any(partition.values == values for partition in state.catalog.partitions(table)):
        raise QueryError(f"Partition already exists: {table.partition_name(values)} of {table}.")
    if table.owns_data:
        new = replace(new, location=f"{table.location}/{table.partition_name(values)}")
        state.change.move_directory(old.location, new.location)
    state.catalog.delete_partition(table, old)
    state.catalog.put_partition(table, new)


def repair(state: State, cursor: Cursor) -> None:
    repairing = cursor.take("REPAIR")
    cursor.expect("TABLE")
    name = cursor.table_name()
    mode = cursor.take("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS") or "ADD PARTITIONS"
    cursor.end()
    with state.changing():
        table = state.require_table(name)
        if not table.partition_keys:
            return
        known = state.catalog.partitions(table)
        taken = {part for partition in known for part in (partition.values, partition.location)}
        for partition in _found_in(state, table, table.location, ()):
            if repairing and mode != "DROP PARTITIONS" and not {partition.values, partition.location} & taken:
                taken.add(partition.values)
                state.catalog.put_partition(table, partition)
        for partition in known if repairing and mode != "ADD PARTITIONS" else []:
            if not state.fs.exists(partition.location):
                state.catalog.delete_partition(table, partition)


def _found_in(state: State, table: Table, directory: str, values: tuple[str, ...]) -> Iterator[Partition]:
    if len(values) == len(table.partition_keys):
        yield Partition(values, directory)
        return
    key, validation = table.partition_keys[len(values)], state.settings.text("hive.msck.path.validation")
    for entry in state.fs.entries(directory) if state.fs.is_dir(directory) else []:
        column, _, value = entry.name.partition("=")
        if is_hidden(entry.path):
            continue
        fits = entry.is_dir and unescape_path_name(column).lower() == key.name and value and "=" not in value
        if fits and ("%" not in value or validation == "ignore"):
            yield from _found_in(state, table, entry.path, (*values, _spelled(unescape_path_name(value), key.type)))
        elif validation == "throw":
            raise QueryError(
                f"Invalid partition name {entry.path}: expected a directory called {key.name}=VALUE, with no escapes. "
                "Remove it, or SET hive.msck.path.validation=ignore."
            )


def _spelled(value: str, kind: HiveType) -> str:
    if kind.is_text or value == DEFAULT_PARTITION:
        return value
    if kind.is_integer:
        if not re.fullmatch("[-+]?[0-9]{1,18}", value):
            raise QueryError(f"A partition's directory gives the value {value!r}, which is no {kind}.")
        return str(int(value))
    if not re.fullmatch(r"\d{4}-\d\d-\d\d|true|false|-?(0|[1-9]\d{0,6})\.(0|\d{0,2}[1-9])", value):
        raise unsupported(f"a partition's directory that spells a {kind} as {value!r}")
    return value
