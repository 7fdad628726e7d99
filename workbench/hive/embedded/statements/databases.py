"""`CREATE`, `ALTER` and `DROP DATABASE`, and `USE`."""

from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.model import WAREHOUSE, Database, directory_name
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.clauses import read_comment
from workbench.hive.embedded.statements.cursor import Cursor


def use(state: State, cursor: Cursor) -> None:
    name = cursor.database_name()
    cursor.end()
    state.database = state.require_database(name).name


def create_database(state: State, cursor: Cursor) -> None:
    may_exist = cursor.take("IF NOT EXISTS")
    name = cursor.database_name()
    comment = read_comment(cursor) or ""
    location = state.path(cursor.string()) if cursor.take("LOCATION") else f"{WAREHOUSE}/{directory_name(name)}.db"
    if cursor.sees("MANAGEDLOCATION"):
        raise unsupported("MANAGEDLOCATION")
    properties = cursor.properties() if cursor.take("WITH DBPROPERTIES") else {}
    cursor.end("the clauses go in the order COMMENT, LOCATION, WITH DBPROPERTIES")
    with state.changing():
        if not state.catalog.database(name):
            state.change.make_directory(location)
            state.catalog.put_database(Database(name, location, comment, properties))
        elif not may_exist:
            raise QueryError(f"Database {name} already exists.")


def alter_database(state: State, cursor: Cursor) -> None:
    name = cursor.database_name()
    if cursor.sees("SET OWNER", "SET MANAGEDLOCATION"):
        raise unsupported(f"ALTER DATABASE ... SET {cursor.peek(1).keyword}")
    is_move = cursor.expect("SET DBPROPERTIES", "SET LOCATION") == "SET LOCATION"
    location, properties = (cursor.string(), {}) if is_move else ("", cursor.properties())
    cursor.end()
    if is_move and not location.startswith("hdfs://"):
        raise QueryError(f"{location} is not absolute. Give a complete URI, such as hdfs:///path.")
    with state.changing():
        old = state.require_database(name)
        location = state.path(location) if is_move else old.location
        state.catalog.put_database(replace(old, location=location, properties={**old.properties, **properties}))


def drop_database(state: State, cursor: Cursor) -> None:
    may_be_missing = cursor.take("IF EXISTS")
    name = cursor.database_name()
    cascade = cursor.take("CASCADE", "RESTRICT") == "CASCADE"
    cursor.end()
    with state.changing():
        if may_be_missing and not state.catalog.database(name):
            return
        database, tables = state.require_database(name), state.catalog.tables(name)
        if name == "default":
            raise QueryError("Can not drop default database.")
        if tables and not cascade:
            raise QueryError(f"Database {name} is not empty. Add CASCADE to drop its tables too.")
        for table in tables:
            state.change.drop(table)
        state.change.discard(database.location)
        state.catalog.delete_database(name)
