"""Databases, tables and partitions in SQLite, shared by all the sessions of a home.

A change commits its new definitions together with the renames that its files need, and then makes those renames.
Whoever next takes the lock makes any that are left, so a statement takes effect whole or not at all.
"""

from __future__ import annotations

import errno
import fcntl
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workbench.errors import HomeError
from workbench.hive.embedded import records
from workbench.hive.embedded.disk import rename_all
from workbench.hive.embedded.model import WAREHOUSE, Database, Partition, Table
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import path_error

_TABLES = """
    CREATE TABLE IF NOT EXISTS {0}.tables (
        database TEXT, name TEXT, definition TEXT NOT NULL, PRIMARY KEY (database, name));
    CREATE TABLE IF NOT EXISTS {0}.partitions (
        database TEXT, name TEXT, key_values TEXT, location TEXT NOT NULL, storage TEXT,
        PRIMARY KEY (database, name, key_values));
"""
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE IF NOT EXISTS databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS renames (step INTEGER PRIMARY KEY, source TEXT UNIQUE, target TEXT UNIQUE);
    {_TABLES.format("main")}
    INSERT INTO databases VALUES ('default', '{records.dump(Database("default", WAREHOUSE, "Default Hive database"))}');
    PRAGMA user_version = 1;
    COMMIT;
"""
_SETTINGS = "PRAGMA temp_store = MEMORY; PRAGMA synchronous = NORMAL; PRAGMA main.journal_mode = TRUNCATE;"
_OF_TABLE = "WHERE database = ? AND name = ?"


class Catalog:
    """Use it within `reading` or `changing`. A session's temporary tables are in its connection's `temp` schema."""

    def __init__(self, path: Path, fs: FileSystem) -> None:
        self._path = path
        self._fs = fs
        self._lock = path.with_suffix(".lock").open("ab")
        self._is_held = False
        self._may_owe_renames = False
        with self._locked(fcntl.LOCK_EX):
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._db.executescript(_SETTINGS + _TABLES.format("temp"))
            if not self._db.execute("PRAGMA user_version").fetchone()[0]:
                self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Neither definitions nor tables' files change meanwhile. Keep it short: writers wait."""
        if self._is_held:
            yield
            return
        with self._locked(fcntl.LOCK_SH):
            if self._renames():
                fcntl.flock(self._lock, fcntl.LOCK_EX)
                self._finish_renames()
            yield

    @contextmanager
    def changing(self, renames: Mapping[str, str]) -> Iterator[None]:
        """One transaction, which includes whatever `renames` holds by its end."""
        with self._locked(fcntl.LOCK_EX):
            self._finish_renames()
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
                self._db.executemany("INSERT INTO renames (source, target) VALUES (?, ?)", renames.items())
                self._may_owe_renames = bool(renames)
            self._finish_renames()

    def settle(self) -> None:
        """Finish a change of this session's that was cut short after its commit."""
        if self._may_owe_renames:
            with self._locked(fcntl.LOCK_EX):
                self._finish_renames()

    def version(self) -> int:
        """Differs after another session's change."""
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def database_names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM databases ORDER BY name")]

    def database(self, name: str) -> Database | None:
        row = self._db.execute("SELECT definition FROM databases WHERE name = ?", (name,)).fetchone()
        return records.load_database(row[0]) if row else None

    def put_database(self, database: Database) -> None:
        self._db.execute("REPLACE INTO databases VALUES (?, ?)", (database.name, records.dump(database)))

    def delete_database(self, name: str) -> None:
        self._db.execute("DELETE FROM databases WHERE name = ?", (name,))

    def tables(self, database: str) -> list[Table]:
        query = "SELECT definition FROM {}.tables WHERE database = ?1"
        rows = self._db.execute(f"{query.format('temp')} UNION ALL {query.format('main')}", (database,))
        return sorted((records.load_table(definition) for (definition,) in rows), key=str)

    def table(self, database: str, name: str, *, temporary: bool | None = None) -> Table | None:
        """A temporary table hides a lasting one, unless `temporary` says which is meant."""
        for schema in {None: ["temp", "main"], True: ["temp"], False: ["main"]}[temporary]:
            if row := self._db.execute(
                f"SELECT definition FROM {schema}.tables {_OF_TABLE}", (database, name)
            ).fetchone():
                return records.load_table(row[0])
        return None

    def put_table(self, table: Table) -> None:
        self._db.execute(f"REPLACE INTO {_schema(table)}.tables VALUES (?, ?, ?)", (*_key(table), records.dump(table)))

    def delete_table(self, table: Table) -> None:
        for rows in ("tables", "partitions"):
            self._db.execute(f"DELETE FROM {_schema(table)}.{rows} {_OF_TABLE}", _key(table))

    def partitions(self, table: Table) -> list[Partition]:
        if not table.partition_keys:
            return [Partition((), table.location)]
        rows = self._db.execute(
            f"SELECT key_values, location, storage FROM {_schema(table)}.partitions {_OF_TABLE}", _key(table)
        ).fetchall()
        keys = json.loads(f"[{','.join(row[0] for row in rows)}]")
        found = [
            Partition(tuple(values), location, own and records.load_storage(own))
            for values, (_, location, own) in zip(keys, rows, strict=True)
        ]
        return sorted(found, key=lambda partition: table.partition_name(partition.values))

    def put_partition(self, table: Table, partition: Partition) -> None:
        if partition.storage == table.storage:
            partition = replace(partition, storage=None)
        row = json.dumps(partition.values), partition.location, partition.storage and records.dump(partition.storage)
        self._db.execute(f"REPLACE INTO {_schema(table)}.partitions VALUES (?, ?, ?, ?, ?)", (*_key(table), *row))

    def delete_partition(self, table: Table, partition: Partition) -> None:
        statement = f"DELETE FROM {_schema(table)}.partitions {_OF_TABLE} AND key_values = ?"
        self._db.execute(statement, (*_key(table), json.dumps(partition.values)))

    @contextmanager
    def _locked(self, mode: int) -> Iterator[None]:
        try:
            fcntl.flock(self._lock, mode)
            self._is_held = True
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise path_error(errno.ENOSPC, str(self._path)) from None
            raise HomeError(f"The catalog of tables, {self._path}, cannot be used: {error}.") from None
        finally:
            self._is_held = False
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def _renames(self) -> list[tuple[str, str]]:
        return self._db.execute("SELECT source, target FROM renames ORDER BY step").fetchall()

    def _finish_renames(self) -> None:
        if renames := self._renames():
            rename_all(self._fs, renames)
            self._db.execute("DELETE FROM renames")
        self._may_owe_renames = False


def _schema(table: Table) -> str:
    return "temp" if table.temporary else "main"


def _key(table: Table) -> tuple[str, str]:
    return table.database, table.name
