"""One HiveServer2 session: submits without blocking, reports progress, fetches in bulk and cancels on an interrupt."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyhive import hive
from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TException

from workbench import limits
from workbench.errors import QueryError, ServiceError, WorkbenchError
from workbench.hive.engine import QueryResult
from workbench.hive.results import collect
from workbench.hive.server import diagnosis
from workbench.hive.server.columns import SUCCESS, described_columns, row_batch, typed
from workbench.hive.server.messages import query_error
from workbench.hive.server.transports import Transport, open_transport
from workbench.hive.server.wire import ReplyReader
from workbench.progress import Progress
from workbench.settings import HiveSettings

_State = ttypes.TOperationState
_UNDER_WAY = (_State.INITIALIZED_STATE, _State.PENDING_STATE, _State.RUNNING_STATE)
_BROKEN = (OSError, EOFError, TException)
_BRIEF_SECONDS = 5
_POLL_SECONDS = 0.05
_FIRST_ROWS = 100
_MOST_ROWS = 10_000  # hive.server2.thrift.resultset.max.fetch.size
_BATCH_BYTES = 8 * limits.MIB


class Connection:
    def __init__(self, settings: HiveSettings, conf: dict[str, str]) -> None:
        self._settings = settings
        self._line: Transport | None = None
        try:
            # The server ends a session when the socket that opened it closes, so that one is kept to the end.
            self._first_line = self._line = self._dial()
            opened = hive.Connection(
                thrift_transport=self._line, username=settings.user, database=settings.database, configuration=conf
            )
        except hive.OperationalError as error:
            reason = query_error(error.args[0].status.errorMessage)
            raise ServiceError(
                f"{diagnosis.address(settings)} gave no session: {reason}", detail=reason.detail
            ) from None
        except WorkbenchError:
            raise
        except Exception as error:  # Bytes of another protocol can trip Thrift anywhere.
            raise diagnosis.cannot_connect(settings, error) from None
        self._session = opened.sessionHandle

    def is_alive(self) -> bool:
        """False when the server has been restarted, or has dropped an idle session."""
        try:
            self._call("GetInfo", ttypes.TGetInfoReq(self._session, ttypes.TGetInfoType.CLI_DBMS_NAME))
        except QueryError:
            return False
        except _BROKEN as error:
            if _timed_out(error):
                raise self._lost(error) from None
            return False
        return True

    def run(self, statement: str, progress: Progress, conf: dict[str, str] | None = None) -> QueryResult | None:
        """`conf` holds for this statement alone."""
        request = ttypes.TExecuteStatementReq(self._session, statement, conf, runAsync=True)
        try:
            operation = self._call("ExecuteStatement", request).operationHandle
            with self._ending(operation):
                status = self._wait(operation, progress)
                return self._fetch(operation) if operation.hasResultSet or status.hasResultSet else None
        except _BROKEN as error:
            raise self._lost(error, " The statement may or may not have taken effect, and is not sent again.") from None

    def close(self) -> None:
        with suppress(WorkbenchError, *_BROKEN), self._briefly():
            self._call("CloseSession", ttypes.TCloseSessionReq(self._session))
        self._hang_up()
        self._first_line.close()

    def _wait(self, operation: Any, progress: Progress) -> Any:
        request = ttypes.TGetOperationStatusReq(operation, getProgressUpdate=True)
        with ExitStack() as stack:
            advance = None
            # The server holds each poll for a while, and answers the moment that the statement ends.
            while (status := self._call("GetOperationStatus", request)).operationState in _UNDER_WAY:
                advance = advance or stack.enter_context(progress("Hive"))
                if update := status.progressUpdateResponse:
                    advance(min(1.0, update.progressedPercentage or 0.0))
                time.sleep(_POLL_SECONDS)
            if status.operationState == _State.ERROR_STATE:
                raise query_error(status.errorMessage)
            if status.operationState != _State.FINISHED_STATE:
                ending = "timed out" if status.operationState == _State.TIMEDOUT_STATE else "was cancelled"
                raise QueryError(f"The statement {ending} on the server.")
        return status

    def _fetch(self, operation: Any) -> QueryResult:
        described = self._call("GetResultSetMetadata", ttypes.TGetResultSetMetadataReq(operation))
        columns = described_columns(described.schema)
        with closing(self._batches(operation, [column.name for column in columns])) as batches:
            return QueryResult(columns, typed(collect(columns, batches).rows, columns))

    def _batches(self, operation: Any, names: list[str]) -> Generator[pa.RecordBatch, None, None]:
        """The server is always one request ahead, so it gathers the next rows while these are decoded."""
        with self._client() as client:
            assert self._line
            reader = ReplyReader(self._line.read)
            request = ttypes.TFetchResultsReq(operation, maxRows=_FIRST_ROWS)
            client.send_FetchResults(request)
            while True:
                client.send_FetchResults(request)
                yield (batch := row_batch(reader.reply(), names))
                if not batch.num_rows:
                    break
                request.maxRows = max(1, min(_MOST_ROWS, _BATCH_BYTES * batch.num_rows // (batch.nbytes + 1)))
            reader.reply()

    @contextmanager
    def _ending(self, operation: Any) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(WorkbenchError, *_BROKEN), self._briefly():
                self._cancel(operation)
            raise
        with suppress(WorkbenchError, *_BROKEN):  # The answer is already here.
            self._call("CloseOperation", ttypes.TCloseOperationReq(operation))

    def _cancel(self, operation: Any) -> None:
        with suppress(QueryError):  # It has ended already.
            self._call("CancelOperation", ttypes.TCancelOperationReq(operation))
        self._call("CloseOperation", ttypes.TCloseOperationReq(operation))

    def _call(self, method: str, request: Any) -> Any:
        with self._client() as client:
            response = getattr(client, method)(request)
        if response.status.statusCode not in SUCCESS:
            raise query_error(response.status.errorMessage, response.status.infoMessages)
        return response

    @contextmanager
    def _client(self) -> Iterator[Any]:
        """A call that is cut short leaves its reply on the line, so the session goes on over a new one."""
        self._line = self._line or self._dial()
        self._line.set_timeout(self._settings.timeout)
        try:
            yield TCLIService.Client(TBinaryProtocol(self._line))
        except BaseException:
            self._hang_up()
            raise

    @contextmanager
    def _briefly(self) -> Iterator[None]:
        """Tidying up is not worth a long wait."""
        usual = self._settings
        self._settings = replace(usual, timeout=min(usual.timeout, _BRIEF_SECONDS))
        try:
            yield
        finally:
            self._settings = usual

    def _hang_up(self) -> None:
        if self._line is not None and self._line is not self._first_line:
            self._line.close()
        self._line = None

    def _dial(self) -> Transport:
        settings = self._settings
        try:
            return open_transport(settings, min(settings.timeout, _BRIEF_SECONDS))
        except TimeoutError:
            # A server without SASL waits for ever. One that speaks it is just slow to check the login.
            if settings.timeout <= _BRIEF_SECONDS or diagnosis.probe(settings, tls=settings.tls) != "sasl":
                raise
        return open_transport(settings, settings.timeout)

    def _lost(self, error: BaseException, consequence: str = "") -> ServiceError:
        what = (
            f"did not answer within {self._settings.timeout:g} s (the profile's `timeout`)"
            if _timed_out(error)
            else "stopped or dropped the connection"
        )
        message = f"{diagnosis.address(self._settings)} {what}.{consequence} The next statement reconnects."
        return ServiceError(message, detail=repr(error))


def _timed_out(error: BaseException) -> bool:
    return diagnosis.has_cause(error, TimeoutError)
