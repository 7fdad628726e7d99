"""The SQL engine for real Hive: keeps a session alive, and steers around the faults of Hive 4.0.1."""

from __future__ import annotations

import re
from contextlib import suppress

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.server.connection import Connection
from workbench.hive.server.memory import SessionMemory
from workbench.progress import Progress, silent
from workbench.settings import HiveSettings
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch

_RIGHT_ANSWERS = {
    # The vectorized reader of delimited text ignores `serialization.encoding`.
    "hive.vectorized.use.vector.serde.deserialize": "false",
}
# A server may forbid these, and we can do without them.
_CONVENIENCES = {
    "hive.resultset.use.unique.column.names": "false",
    "hive.variable.substitute": "false",
    "hive.server2.thrift.resultset.serialize.in.tasks": "false",
}


class ServerEngine:
    def __init__(
        self, settings: HiveSettings, fs: FileSystem, scratch: Scratch, *, python: str, progress: Progress
    ) -> None:
        self._settings = settings
        self._progress = progress
        self._memory = SessionMemory(settings.database)
        self._connection: Connection | None = None

    def execute(self, statement: str) -> QueryResult | None:
        connection = self._live_connection()
        if self._memory.is_settled_by_loss(statement):
            return None
        result = connection.run(statement, self._progress)
        self._memory.note(statement)
        if re.match(r"reset\b", statement, re.IGNORECASE):
            self._configure(connection)
        return result

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _live_connection(self) -> Connection:
        """Checked before each statement, since one that was lost on the way cannot safely be sent again."""
        if self._connection and self._connection.is_alive():
            return self._connection
        self.close()
        connection = Connection(self._settings, self._settings.conf)
        try:
            self._configure(connection)
            self._memory.restore(lambda statement: connection.run(statement, silent))
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        connection.run(f"USE `{self._memory.database}`", silent)
        return connection

    def _configure(self, connection: Connection) -> None:
        for key, value in (_CONVENIENCES | _RIGHT_ANSWERS).items():
            with suppress(QueryError):
                connection.run(f"SET {key}={self._settings.conf.get(key, value)}", silent)
