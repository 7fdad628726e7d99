"""The ways to carry Thrift to HiveServer2: a socket, with or without SASL and TLS, or HTTP.

PyHive's own have no time limit and verify no certificate. These also take a request before the last reply is read.
"""

from __future__ import annotations

import io
import socket
import ssl
import struct
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from thrift.transport.TTransport import TTransportBase

from workbench import limits
from workbench.errors import LimitError, ProfileError
from workbench.kerberos import MISSING, kerberos_auth
from workbench.settings import HiveSettings

_START, _OK, _COMPLETE = 1, 2, 5
_LONGEST_SASL_MESSAGE = limits.MIB
_HTTP_HEADERS = {
    "Content-Type": "application/x-thrift",
    "Accept-Encoding": "identity",
    # A server that guards against forged browser requests wants these, whatever their values.
    "X-XSRF-HEADER": "true",
    "X-CSRF-TOKEN": "true",
}


class Refusal(ConnectionError):
    """The server, or Kerberos, answered and said no."""


class Transport(TTransportBase):
    """Open from the start. `read` gives at least one byte, or raises an `OSError`."""

    def __init__(self) -> None:
        self._request = bytearray()
        self._reply = io.BytesIO()

    def open(self) -> None:
        """PyHive calls this."""

    def write(self, data: bytes) -> None:
        self._request += data

    def flush(self) -> None:
        request, self._request = bytes(self._request), bytearray()
        self._send(request)

    def read(self, size: int) -> bytes:
        while not (data := self._reply.read(size)):
            self._reply = io.BytesIO(self._receive())
        return data

    def set_timeout(self, seconds: float) -> None:
        raise NotImplementedError

    def _send(self, request: bytes) -> None:
        raise NotImplementedError

    def _receive(self) -> bytes:
        raise NotImplementedError


def open_transport(settings: HiveSettings, patience: float) -> Transport:
    """`patience` bounds connecting and logging in; later waits have the profile's `timeout`."""
    if settings.transport == "http":
        return _Http(settings)
    connection = connect(settings, patience, tls=settings.tls)
    try:
        transport = _Socket(connection) if settings.auth == "nosasl" else _Sasl(connection, settings)
    except BaseException:
        connection.close()
        raise
    connection.settimeout(settings.timeout)
    return transport


def connect(settings: HiveSettings, patience: float, *, tls: bool) -> socket.socket:
    context = ssl.create_default_context(cafile=settings.ca_file) if tls else None
    connection = socket.create_connection((settings.host, settings.port), patience)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return context.wrap_socket(connection, server_hostname=settings.host) if context else connection


class _Socket(Transport):
    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._socket = connection
        self._stream = connection.makefile("rb")

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def set_timeout(self, seconds: float) -> None:
        self._socket.settimeout(seconds)

    def _send(self, request: bytes) -> None:
        self._socket.sendall(request)

    def _receive(self) -> bytes:
        return self._stream.read1(limits.MIB) or self._exactly(1)

    def _exactly(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise ConnectionResetError("The server closed the connection")
        return data


class _Sasl(_Socket):
    def __init__(self, connection: socket.socket, settings: HiveSettings) -> None:
        super().__init__(connection)
        try:
            self._sasl = _sasl_client(settings)
            self._log_in()
        except BaseException:
            self.close()
            raise

    def _log_in(self) -> None:
        self._tell(_START, self._sasl.mechanism.encode())
        challenge = None
        while True:
            self._tell(_OK, self._answer(challenge))
            status, size = struct.unpack(">BI", self._exactly(5))
            if not _START <= status <= _COMPLETE or size > _LONGEST_SASL_MESSAGE:
                raise ConnectionError("The reply is not SASL")
            challenge = self._exactly(size)
            if status == _COMPLETE and self._sasl.complete:
                return
            if status != _OK:
                raise Refusal(challenge.decode(errors="replace"))

    def _answer(self, challenge: bytes | None) -> bytes:
        try:
            return bytes(self._sasl.process(challenge) or b"")
        except Exception as error:  # Kerberos has exceptions of its own.
            raise Refusal(str(error)) from None

    def _tell(self, status: int, body: bytes) -> None:
        self._socket.sendall(struct.pack(">BI", status, len(body)) + body)

    def _send(self, request: bytes) -> None:
        frame = self._sasl.wrap(request)
        self._socket.sendall(struct.pack(">I", len(frame)) + frame)

    def _receive(self) -> bytes:
        (size,) = struct.unpack(">I", self._exactly(4))
        if size > limits.FETCHED_BYTES:
            raise LimitError(f"One reply from HiveServer2 has more than {limits.FETCHED_BYTES:,} bytes.")
        return bytes(self._sasl.unwrap(self._exactly(size)))


def _sasl_client(settings: HiveSettings) -> Any:
    from puresasl.client import SASLClient
    from puresasl.mechanisms import have_kerberos

    if settings.auth != "kerberos":
        # With no authentication the server still wants a password, and ignores it.
        return SASLClient(settings.host, mechanism="PLAIN", username=settings.user, password=settings.password() or "x")
    if not have_kerberos:
        raise ProfileError(MISSING)
    return SASLClient(settings.host, settings.kerberos_service, mechanism="GSSAPI")


class _Http(Transport):
    """Each request is posted by a thread, after the one before it, so that rows can be decoded meanwhile."""

    def __init__(self, settings: HiveSettings) -> None:
        import requests

        super().__init__()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self._url = f"http{'s' * settings.tls}://{host}:{settings.port}/{settings.http_path.strip('/')}"
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(settings.ca_file) if settings.ca_file else True
        self._session.headers.update(_HTTP_HEADERS)
        if settings.auth == "kerberos":
            self._session.auth = kerberos_auth(settings.kerberos_service)
        else:
            self._session.auth = (settings.user.encode(), (settings.password() or "x").encode())  # type: ignore[assignment]
        self._timeout = settings.timeout
        self._replies: deque[Future[bytes]] = deque()

    def close(self) -> None:
        self._session.close()

    def set_timeout(self, seconds: float) -> None:
        self._timeout = seconds

    def _send(self, request: bytes) -> None:
        reply: Future[bytes] = Future()
        earlier = self._replies[-1] if self._replies else None
        self._replies.append(reply)
        threading.Thread(target=self._post, args=(request, earlier, reply), daemon=True).start()

    def _receive(self) -> bytes:
        if not self._replies:
            raise ConnectionError("The reply ends too soon")
        return self._replies.popleft().result()

    def _post(self, request: bytes, earlier: Future[bytes] | None, reply: Future[bytes]) -> None:
        try:
            if earlier:
                earlier.result()
            response = self._session.post(self._url, data=request, allow_redirects=False, timeout=self._timeout)
            if response.status_code != 200:
                raise Refusal(f"HTTP {response.status_code} {self._challenge()}".strip())
            reply.set_result(response.content)
        except Exception as error:
            reply.set_exception(error)

    def _challenge(self) -> str:
        """The server names the authentication that it wants only to a request that has none."""
        response = self._session.post(self._url, auth=lambda bare: bare, allow_redirects=False, timeout=self._timeout)
        return response.headers.get("WWW-Authenticate", "")
