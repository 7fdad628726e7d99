"""The SQL engine for real Hive: keeps a session alive, and steers around the faults of Hive 4.0.1."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache, partial

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.server.connection import Connection
from workbench.hive.server.memory import SessionMemory
from workbench.hive.server.null_tests import run_with_safe_null_tests
from workbench.hive.server.overwrites import emptying_directories, refuse_load_from_own_table
from workbench.hive.server.remedies import Remedies
from workbench.hive.server.scripts import Scripts, script_commands
from workbench.hive.server.views import listed
from workbench.progress import Progress, silent
from workbench.settings import HiveSettings
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch

_RIGHT_ANSWERS = {
    # Vectorized operators get `trunc` of a date and some window frames wrong, and their text reader ignores encodings.
    "hive.vectorized.execution.enabled": "false",
    "hive.vectorized.use.vector.serde.deserialize": "false",
    # Hive removes a filter after LATERAL VIEW in the belief that it has moved it, also where the view is a stored one.
    "hive.ppd.remove.duplicatefilters": "false",
    # `LEFT JOIN b ... WHERE b.x IS NULL` would lose the matched rows whose `x` is NULL.
    "hive.auto.convert.anti.join": "false",
}
_CONVENIENCES = {
    "hive.resultset.use.unique.column.names": "false",
    "hive.variable.substitute": "false",
    "hive.server2.thrift.resultset.serialize.in.tasks": "false",
    # Else the server holds all the rows of a plain SELECT in its heap before it sends the first.
    "hive.fetch.task.caching": "false",
    # A statement can then be cancelled while it is being compiled, and that may take longer than `timeout`.
    "hive.server2.async.exec.async.compile": "true",
}
_MAY_QUERY = re.compile(r"\(|(select|with|from|insert|create|alter|explain|merge)\b", re.IGNORECASE)
_MAY_BE_MISTAKEN = re.compile(
    r"""\brange\s+between\s+(\d|\w+\s+\w+\s+and\s+\d)
    | \A(?=.*\bselect\s+distinct\b)(?=.*\bgroup\s+by\b)
    | ([^\w\s]|\b(?!(as|from|join)\b)\w++)\s*+\(\s*(select|from)\b  # a subquery in an expression""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class ServerEngine:
    """Connects at the first statement."""

    def __init__(
        self, settings: HiveSettings, fs: FileSystem, scratch: Scratch, *, python: str, progress: Progress
    ) -> None:
        self._settings = settings
        self._fs = fs
        self._progress = progress
        self._memory = SessionMemory(settings.database)
        self._scripts = Scripts(fs, scratch, python)
        self._remedies = Remedies()
        self._connection: Connection | None = None

    def execute(self, statement: str) -> QueryResult | None:
        if self._scripts.takes(statement):
            return None
        if listing := self._scripts.listing(statement):
            return listing
        connection = self._live_connection()
        if self._memory.is_settled_by_loss(statement):
            return None
        self._scripts.share_named_files(statement, lambda command: self._run(connection, command))
        refuse_load_from_own_table(statement, self._fs, lambda command: connection.run(command, silent))
        with emptying_directories(statement, self._fs):
            result = (self._run_with_scripts if script_commands(statement) else self._run)(connection, statement)
        if re.match(r"reset\b", statement, re.IGNORECASE):
            self._configure(connection, _RIGHT_ANSWERS | _CONVENIENCES)
            self._memory.restore_settings(lambda setting: connection.run(setting, silent))
        return result

    def close(self) -> None:
        self._disconnect()
        self._scripts.close()

    def _run(self, connection: Connection, statement: str) -> QueryResult | None:
        run, text, settings = partial(connection.run, progress=self._progress), statement, {}
        if _MAY_QUERY.match(statement):
            settings = self._remedies.settings(statement, run)
            if _MAY_BE_MISTAKEN.search(statement):
                from workbench.hive.server.screening import screened

                text = screened(statement, cache(partial(listed, run)))
        result = run_with_safe_null_tests(text, run, settings)
        self._memory.note(statement)
        self._remedies.note(statement)
        return result

    def _run_with_scripts(self, connection: Connection, statement: str) -> QueryResult | None:
        statement = self._scripts.launched(statement, lambda command: self._run(connection, command))
        self._scripts.take_error_output()
        try:
            return self._run(connection, statement)
        except BaseException as error:
            output = self._scripts.take_error_output()
            self._scripts.stop()
            if output and isinstance(error, QueryError):
                raise QueryError(f"The TRANSFORM script failed:\n{output}", detail=error.detail) from None
            if isinstance(error, QueryError) and re.search("Stream closed|Broken pipe", str(error)):
                raise QueryError(
                    "The TRANSFORM script ended before it had read its input.", detail=error.detail
                ) from None
            raise

    def _live_connection(self) -> Connection:
        """Checked before each statement, since one that was lost on the way cannot safely be sent again."""
        if self._connection and self._connection.is_alive():
            return self._connection
        self._disconnect()
        connection = Connection(self._settings, _RIGHT_ANSWERS | self._settings.conf)
        try:
            self._configure(connection, _CONVENIENCES)
            self._memory.restore(lambda statement: connection.run(statement, silent))
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _configure(self, connection: Connection, defaults: dict[str, str]) -> None:
        """One by one, since a server may forbid some settings, and we can do without those."""
        for key, value in (defaults | {"workbench.session": self._scripts.session_mark}).items():
            with suppress(QueryError):
                connection.run(f"SET {key}={self._settings.conf.get(key, value)}", silent)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
