"""Why HiveServer2 cannot be reached. Most causes look alike to a client, so a probe asks what the port speaks."""

from __future__ import annotations

import socket
import ssl
from contextlib import suppress

from workbench.errors import ServiceError
from workbench.hive.server.transports import Refusal, connect
from workbench.settings import HiveSettings

# A bare Thrift call of an unknown method, then SASL with an unknown mechanism. Each kind of server rejects one of them
# in its own way, and neither holds credentials.
_PROBES = (b"\x80\x01\x00\x01\x00\x00\x00\x05probe\x00\x00\x00\x00\x00", b"\x01\x00\x00\x00\x05PROBE")
_REPLIES = {b"\x80\x01": "nosasl", b"\x03\x00": "sasl", b"\x04\x00": "sasl", b"HT": "http", b"\x15\x03": "tls"}
_PROBE_SECONDS = 5
_MAIN_CLASS = "org.apache.hive.service.server.HiveServer2"
_MISMATCHES = {
    "sasl": 'wrong transport or authentication: the server speaks binary Thrift with SASL. Set transport = "binary", '
    'and auth to "none", "password" or "kerberos"',
    "nosasl": "wrong transport or authentication: the server speaks binary Thrift without SASL. "
    'Set transport = "binary" and auth = "nosasl"',
    "http": 'wrong transport: the port speaks HTTP. Set transport = "http", or give the binary port, usually 10000',
    "tls": "wrong transport: the server uses TLS. Set tls = true",
    "other": "the port belongs to another service. HiveServer2's is usually 10000, or 10001 for HTTP",
}


def address(settings: HiveSettings) -> str:
    return f"HiveServer2 at {settings.host}:{settings.port}"


def expected_protocol(settings: HiveSettings) -> str:
    return "http" if settings.transport == "http" else "nosasl" if settings.auth == "nosasl" else "sasl"


def probe(settings: HiveSettings, *, tls: bool) -> str | None:
    """What the port speaks; None if it says nothing."""
    for message in _PROBES:
        try:
            with connect(settings, min(_PROBE_SECONDS, settings.timeout), tls=tls) as connection:
                connection.sendall(message)
                if reply := connection.recv(2):
                    return _REPLIES.get(reply, "other")
        except TimeoutError:
            break
        except OSError:
            continue
    return None


def has_cause(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (isinstance(error, kind) or has_cause(error.__cause__ or error.__context__, kind))


def cannot_connect(settings: HiveSettings, error: Exception) -> ServiceError:
    return ServiceError(f"Cannot connect to {address(settings)}: {_cause(settings, error)}.", detail=repr(error))


def _cause(settings: HiveSettings, error: Exception) -> str:
    if has_cause(error, socket.gaierror):
        return "that host name is unknown on this machine. Correct `host` in the profile"
    if has_cause(error, ConnectionRefusedError):
        closed = (
            "the port is closed. Start the server (the bundled one with `workbench cluster up`) or the tunnel to it, "
            "or correct `port` in the profile"
        )
        if settings.host in ("localhost", "127.0.0.1", "::1") and _one_is_starting_here():
            return f"{closed}. A HiveServer2 on this machine is still starting: if it is the one, try again in a moment"
        return closed
    if has_cause(error, ssl.SSLCertVerificationError):
        return "its TLS certificate is not trusted for that name. Check `host`, and name its authority in `ca_file`"
    if isinstance(error, FileNotFoundError):
        return f"`ca_file` names {settings.ca_file}, which does not exist"
    spoken = probe(settings, tls=settings.tls)
    if spoken is None and settings.tls and probe(settings, tls=False) not in (None, "tls"):
        return "wrong transport: the server does not use TLS. Set tls = false, or give its TLS port"
    if spoken is None:
        return _silence(settings)
    if spoken != expected_protocol(settings):
        return _MISMATCHES[spoken]
    if isinstance(error, Refusal):
        return _refusal(settings, str(error))
    return "it did not open a session. See the server's log, or raise `timeout` in the profile"


def _one_is_starting_here() -> bool:
    """The server opens its port last of all."""
    import psutil

    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error):
            if _MAIN_CLASS in (process.info["cmdline"] or []) and not any(
                connection.status == psutil.CONN_LISTEN for connection in process.net_connections()
            ):
                return True
    return False


def _silence(settings: HiveSettings) -> str:
    try:
        connect(settings, min(_PROBE_SECONDS, settings.timeout), tls=False).close()
    except OSError:
        return "that address cannot be reached. Check `host`, the network and any firewall"
    return (
        "the port accepts connections but nothing answers, so the server is probably still starting. "
        "Try again in a moment; if it lasts, see its log and any tunnel or container in between"
    )


def _refusal(settings: HiveSettings, said: str) -> str:
    if said.startswith(("HTTP 502", "HTTP 503")):
        return f"it answers {said}, so it is probably still starting. Try again in a moment"
    if said.startswith("HTTP") and not said.startswith(("HTTP 401", "HTTP 403")):
        return f"it answers {said} at /{settings.http_path.strip('/')}. Check `http_path` and `port`"
    if settings.auth == "kerberos":
        if "Unsupported mechanism" in said:
            return 'wrong authentication: the server does not use Kerberos. Set auth to "none" or "password"'
        return (
            f"Kerberos authentication failed ({said}). Run `kinit`, and check that the server's principal is "
            f"{settings.kerberos_service}/{settings.host}"
        )
    if "Unsupported mechanism" in said or "Negotiate" in said:
        return 'wrong authentication: the server uses Kerberos. Set auth = "kerberos" and run `kinit`'
    if settings.auth == "password":
        return f"authentication failed for the user {settings.user!r}. Check the password that `password_env` names"
    return 'wrong authentication: the server wants a password. Set auth = "password" and `password_env`'
